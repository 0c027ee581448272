"""The chance that a person rates an output 4 or more of 5 for grammar, content and style alike."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from text_pipeline._data.corpus import pick
from text_pipeline._data.spans import keys_of, spaced
from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.pretrained import Surprises
from theory_checks._types import Bools, Floats

ASPECTS = ("grammar", "content", "attribute")
CALIBRATION_FILE = "p_clean.json"

_COUNTED_SENTENCES = 30_000  # of the domain, for each piece's frequency
_SMOOTHING = 0.5
_MOST_LOGIT = 8.0
_LEAST_NATS = 0.1  # added before a logarithm
_PROBE = "the soup was fine but a little cold .", "we thought the soup was hot ."
_PROBE_TOLERANCE = 0.02


class Signs(NamedTuple):
    """What the judges see in one output. A piece's *gain* is the nats that its context saves."""

    on_target: float  # the sentiment model's logit
    likeness: float  # the cosine of the source's and the output's embeddings
    log_words: float
    new_share: float  # of the output's words, those that the source lacks
    has_new_word: float
    abrupt_end: float  # from the surprise at the full stop
    mean_gain: float  # over all pieces, against their rank in English
    misfit: float  # from the sum of the negative gains, likewise
    new_gain: float  # over the pieces in new triples, against their frequency in the domain
    added_misfit: float  # the sum of the negative gains, likewise, less the source's


class Calibration(NamedTuple):
    """A logistic model for each of `ASPECTS`, and what the judges that it fits make of a probe."""

    weights: Floats  # [aspects, signs]
    intercepts: Floats
    probe: Floats

    @classmethod
    def shipped(cls) -> "Calibration":
        stored = json.loads(files(__package__).joinpath(CALIBRATION_FILE).read_text("utf-8"))
        weights = [[stored[aspect][sign] for sign in Signs._fields] for aspect in ASPECTS]
        intercepts = [stored[aspect]["intercept"] for aspect in ASPECTS]
        return cls(np.array(weights), np.array(intercepts), np.array(stored["probe"]))

    def chances(self, signs: Floats) -> Floats:
        return expit(signs @ self.weights.T + self.intercepts).prod(axis=1)

    def fits(self, judges: Panel) -> bool:
        """By how the models behave, as a folder's name does not say which model it holds."""
        return np.allclose(probe_of(judges), self.probe, _PROBE_TOLERANCE, _PROBE_TOLERANCE)


def probe_of(judges: Panel) -> Floats:
    source, output = _PROBE
    return np.array(
        [
            *_logits(judges.sentiment_model.positive(_PROBE)),
            *judges.language_model.surprise_alone(_PROBE)[:, 0],
            *judges.embeddings.cosines([source], [output]),
        ]
    )


def has_words(case: TextCase) -> Bools:
    """Any other output has no chance."""
    return np.array([bool(_prose(output)) for output in case.outputs])


def signs_of(case: TextCase, rows: Sequence[int]) -> Floats:
    """[rows, signs]. Each of these rows `has_words`."""
    judges = case.judges
    sources, outputs = [case.sources[row] for row in rows], [case.outputs[row] for row in rows]
    on_target = _logits(judges.independent(outputs)) * (2 * case.targets[list(rows)] - 1)
    likeness = judges.embeddings.cosines(sources, outputs)
    texts = sorted({*sources, *outputs})
    read = dict(zip(texts, judges.language_model.surprises(list(map(_prose, texts))), strict=True))
    rarity = _rarity_in_domain(judges)
    found = []
    for place, (source, output) in enumerate(zip(sources, outputs, strict=True)):
        words, before, after = output.split(), read[source], read[output]
        new_words = set(words) - set(source.split())
        # GPT-2 numbers its pieces roughly by frequency, so Zipf's law gives their rarity.
        gains = np.log1p(after.pieces) - after.nats
        new_gains = (rarity[after.pieces] - after.nats)[_in_new_triple(before, after)]
        signs = Signs(
            on_target=on_target[place],
            likeness=likeness[place],
            log_words=np.log(len(words)),
            new_share=len(new_words) / len(words),
            has_new_word=bool(new_words),
            abrupt_end=np.log(after.nats[-1] + _LEAST_NATS),
            mean_gain=gains.mean(),
            misfit=np.log1p(_shortfall(gains)),
            new_gain=new_gains.mean() if len(new_gains) else 1.0,
            added_misfit=_shortfall(rarity[after.pieces] - after.nats)
            - _shortfall(rarity[before.pieces] - before.nats),
        )
        found.append(signs)
    return np.array(found, dtype=float).reshape(len(rows), len(Signs._fields))


def _prose(sentence: str) -> str:
    """As the language model is used to it, since raters do not mind a corpus's tokenisation."""
    text = "".join(map(spaced, keys_of(sentence.rstrip(" .!?")))).strip()
    return text and f"{text[0].upper()}{text[1:]}."


def _logits(probabilities: Floats) -> Floats:
    return logit(probabilities).clip(-_MOST_LOGIT, _MOST_LOGIT)


def _rarity_in_domain(judges: Panel) -> Floats:
    """Each piece's nats without a context."""
    texts = [_prose(row.text) for row in pick(judges.domain.train(), _COUNTED_SENTENCES)]
    counts = judges.language_model.piece_counts(texts) + _SMOOTHING
    return np.log(counts.sum() / counts)


def _shortfall(gains: Floats) -> float:
    """The first piece has no context."""
    return float(np.maximum(-gains[1:], 0).sum())


def _in_new_triple(source: Surprises, output: Surprises) -> Bools:
    def triples(pieces: Sequence[int]) -> list[tuple[int, ...]]:
        return [tuple(pieces[max(0, end - 3) : end]) for end in range(1, len(pieces) + 1)]

    old = set(triples(source.pieces))
    return np.array([triple not in old for triple in triples(output.pieces)])
