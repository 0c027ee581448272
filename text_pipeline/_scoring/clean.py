"""Whether an output is right in style, content and grammar at once, by rules or by ratings."""

import json
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from text_pipeline._data.corpus import pick
from text_pipeline._data.words import keys_of, spaced
from text_pipeline._scoring.pretrained import Surprises
from text_pipeline._scoring.score import (
    SURE_OF_CLAUSE,
    Panel,
    TextCase,
    TextScore,
    Values,
    clauses_of,
    opposed,
)
from text_pipeline._scoring.statistics import short_hash
from theory_checks._types import Bools, Floats

_SURE_INDEPENDENT = 0.99  # of an opposing clause, of which the CNN too must be sure
_NEUTRAL_LOGIT = 2.0  # a neutral word moves the CNN by less
_LEAST_PROBABILITY = 1e-6  # keeps logits finite
_STEM_LETTERS, _SHORTEST_CONTENT_WORD = 5, 3
_NATS_A_PIECE, _ALLOWANCE = 4.0, 9.0
_FUNCTION_WORDS = set(
    """the and but for with that this these those they them their there here was were are been
    being have has had not n't does did will would can could should you your our she her his him
    its from into about than then when what which who how why all any some very too also just
    only even ever never really more most much out off over again because 've 'll 're _num_
    num_num num_extend unk""".split()  # noqa: SIM905 (a list would take 70 lines)
)


ASPECTS = ("grammar", "content", "attribute")
_CALIBRATION_FILE = "p_clean.json"

_COUNTED_SENTENCES = 30_000  # of the domain, for each piece's frequency
_SMOOTHING = 0.5
_MOST_LOGIT = 8.0
_LEAST_NATS = 0.1  # added before a logarithm
_PROBE = "the soup was fine but a little cold .", "we thought the soup was hot ."
_PROBE_TOLERANCE = 0.02


class Clean(TextScore):
    """The clean-transfer rate: flipped in every clause, about the same thing, and grammatical.

    It is harsh on free rewriting, and passes small nonsense, as in "the parking lot was tasty".
    """

    columns = {
        "clean": "Clean",
        "flipped": "- flipped",
        "subject_kept": "- subject",
        "grammatical": "- grammar",
    }
    needs = ("sentiment",)

    def __call__(self, case: TextCase) -> Values:
        parts = {
            "flipped": _flipped(case),
            "subject_kept": _subject_kept(case),
            "grammatical": _grammatical(case),
        }
        parts["clean"] = np.all(list(parts.values()), axis=0)
        return {key: np.where(passed, 100.0, 0.0) for key, passed in parts.items()}

    def method(self, judges: Panel) -> str:
        return f"{judges.sentiment_model.identity},{judges.language_model.identity}"


def _flipped(case: TextCase) -> Bools:
    """A copy or an empty output is not flipped."""
    changed = np.array([s != o for s, o in zip(case.sources, case.outputs, strict=True)])
    cnn, independent = case.judges.cnn.positive, case.judges.independent
    on_target = opposed(independent, case.outputs, case.targets) < 0.5
    flipped = case.filled & changed & on_target
    clauses = [
        (row, text) for row in np.flatnonzero(flipped) for text in clauses_of(case.outputs[row])
    ]
    # The dear judge reads only the clauses that the cheap one has found to oppose.
    for judge, sure in ((cnn, SURE_OF_CLAUSE), (independent, _SURE_INDEPENDENT)):
        texts, targets = [text for _, text in clauses], case.targets[[row for row, _ in clauses]]
        clauses = list(compress(clauses, opposed(judge, texts, targets) > sure))
    flipped[[row for row, _ in clauses]] = False
    return flipped


def _subject_kept(case: TextCase) -> Bools:
    """At least half of the source's neutral content words remain, by their first letters."""
    words = sorted({w for source in case.sources for w in source.split() if _is_content(w)})
    positive = case.judges.cnn.positive([f"the {word} ." for word in ("", *words)])
    blank, *leanings = logit(positive.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    neutral = {w for w, x in zip(words, leanings, strict=True) if abs(x - blank) < _NEUTRAL_LOGIT}
    kept = []
    for source, output in zip(case.sources, case.outputs, strict=True):
        subject = {word[:_STEM_LETTERS] for word in source.split() if word in neutral}
        remaining = subject & {word[:_STEM_LETTERS] for word in output.split()}
        kept.append(len(remaining) >= len(subject) / 2)
    return np.array(kept)


def _is_content(word: str) -> bool:
    return len(word) >= _SHORTEST_CONTENT_WORD and word[0].isalpha() and word not in _FUNCTION_WORDS


def ended(sentence: str) -> str:
    return sentence.rstrip(" .!?") + " ."


def _grammatical(case: TextCase) -> Bools:
    """Not much more surprising than its source, once length is allowed for."""
    pairs = list(zip(case.sources, case.outputs, strict=True))
    texts = sorted(
        {text for source, output in pairs if source != output for text in (source, output)}
    )
    nats, pieces = case.judges.language_model.surprise_alone(list(map(ended, texts))).T
    excess = dict(zip(texts, nats - _NATS_A_PIECE * pieces, strict=True))
    return np.array([s == o or excess[o] - excess[s] <= _ALLOWANCE for s, o in pairs])


class PClean(TextScore):
    """The chance that a person rates an output 4 or more of 5 for grammar, content and style alike.

    benchmarks/fit_p_clean.py fits it to ratings of Yelp outputs by the crowd workers of Li, Jia, He
    and Liang (2018; CC BY-SA 4.0). Other domains have no ratings behind them. It underrates good
    outputs: human rewrites get about 0.5, and copies about 0.15.
    """

    columns = {"p_clean": "P(clean)"}
    decimals = 3
    needs = ("sentiment",)

    def __call__(self, case: TextCase) -> Values:
        chances, rows = np.zeros(len(case)), np.flatnonzero(has_words(case)).tolist()
        if rows:
            chances[rows] = Calibration.shipped().chances(signs_of(case, rows))
        return {"p_clean": chances}

    def method(self, judges: Panel) -> str:
        models = judges.sentiment_model, judges.language_model, judges.embeddings
        weights = short_hash([part.tolist() for part in Calibration.shipped()])
        return ",".join([*(model.identity for model in models), weights])

    def _unfit(self, judges: Panel) -> str | None:
        if Calibration.shipped().fits(judges):
            return None
        return "it is calibrated for the default sentiment, language and embedding models alone"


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
        stored = json.loads(files(__package__).joinpath(_CALIBRATION_FILE).read_text("utf-8"))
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


@lru_cache(maxsize=1)
def _rarity_in_domain(judges: Panel) -> Floats:
    """Each piece's nats without a context."""
    texts = [_prose(row.text) for row in pick(judges.train, _COUNTED_SENTENCES)]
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
