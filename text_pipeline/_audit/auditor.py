"""The audit of one run in one domain."""

import random
from collections.abc import Sequence

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from text_pipeline._audit import directions
from text_pipeline._audit.directions import Sample, Space
from text_pipeline._audit.finding import Finding, intervals
from text_pipeline._audit.reach import reach
from text_pipeline._data.corpus import Domain, pick
from text_pipeline._models.lstm.run import LstmRun, encode, posterior_z
from theory_checks._common.errors import require

SENTENCES = 200
LEAST_EXEMPLARS, MOST_EXEMPLARS = 20, 1000  # of each side
_CORPUS, _LEAST_TOPICS, _LEAST_SENTENCES = 20_000, 4, 20


class Auditor:
    """Directions come from training sentences, and are tried on validation sentences."""

    def __init__(self, run: LstmRun, domain: Domain, sentences: int) -> None:
        self._run, self._name = run, domain.name
        held_out = pick([row.text for row in domain.valid()], sentences)
        require(
            len(held_out) >= _LEAST_SENTENCES,
            f"an audit needs {_LEAST_SENTENCES} validation sentences, not {len(held_out)}",
        )
        self._tried, self._z = encode(run, held_out), posterior_z(run, held_out)
        texts = pick([row.text for row in domain.train()], _CORPUS)
        random.Random(0).shuffle(texts)  # a corpus may be sorted by label
        self._corpus = self._sample(texts)

    def audit(self, exemplars: Sequence[str], opposite: Sequence[str]) -> Finding:
        fewest = min(len(exemplars), len(opposite))
        require(
            fewest >= LEAST_EXEMPLARS,
            f"an audit needs {LEAST_EXEMPLARS} sentences with the style and as many without, not "
            f"{len(exemplars)} and {len(opposite)}",
        )
        inside, outside = (self._sample(pick(x, MOST_EXEMPLARS)) for x in (exemplars, opposite))
        neutral = directions.neutral_words(self._corpus, inside, outside)
        topics = neutral[: directions.TOPICS]
        require(
            len(topics) >= _LEAST_TOPICS,
            f"an audit needs {_LEAST_TOPICS} frequent topic words, and {self._name} has "
            f"{len(topics)}",
        )
        space, rng = Space(self._corpus.z), np.random.default_rng(0)
        steps = (
            directions.style_steps(space, inside, outside, neutral, rng),
            directions.topic_steps(space, self._corpus, topics, min(fewest, MOST_EXEMPLARS)),
            space.random(rng),
        )
        stacked = np.vstack(steps)
        signs = space.inwards(stacked, self._z.cpu().numpy())
        counts = reach(self._run.network.decoder, self._tried, self._z, stacked, signs)
        style, topic, chance, over_topics, over_random = intervals(
            *np.split(counts, np.cumsum([len(steps[0]), len(steps[1])]))
        )
        return Finding(
            style=style,
            topics=topic,
            random=chance,
            style_over_topics=over_topics,
            style_over_random=over_random,
            reading=_reading(inside, outside),
            positions=float(self._tried.lengths.mean() + 1),  # the end is a position too
            sentences=len(self._tried),
            topic_words=topics,
            has_collapsed=self._run.ignores_z,
        )

    def _sample(self, sentences: Sequence[str]) -> Sample:
        return Sample.of(sentences, posterior_z(self._run, sentences).double().cpu().numpy())


def by_label(domain: Domain) -> tuple[list[str], list[str]]:
    """The training sentences of label 1, and those of label 0."""
    rows = [(row.text, row.sentiment()) for row in domain.train() if row.label]
    return [text for text, label in rows if label], [text for text, label in rows if not label]


def _reading(inside: Sample, outside: Sample) -> float:
    """A linear classifier's balanced accuracy on exemplars that it was not fitted to, in %."""
    z = np.vstack([inside.z, outside.z])
    sides = np.repeat([1, 0], [len(inside.z), len(outside.z)])
    reader = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=[0.5, 0.5])
    return 100 * float(cross_val_score(reader, z, sides, scoring="balanced_accuracy").mean())
