"""Scores as functions of sums over sentences, which makes the bootstrap cheap."""

import math
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU
from scipy.special import stdtrit

from text_pipeline._core.run_folder import digest_of
from text_pipeline._data.words import normalise
from theory_checks._types import Floats

RESAMPLES = 1000
BLEU_ORDERS = 4
BLEU_METHOD = f"sacrebleu-{version('sacrebleu')},{BLEU_ORDERS}-gram,exp"
_PERCENTILES = (2.5, 97.5)
_HASH_DIGITS = 12


class Statistic(NamedTuple):
    """A score that is a function of sums over sentences, such as a ratio of two totals.

    Args:
        rows: [sentences, k], what each sentence adds.
        score: from the [k] totals to the score, or NaN where it is undefined.

    >>> Statistic(np.array([[1, 4], [2, 2]]), lambda total: total[0] / total[1]).value()
    0.5
    """

    rows: Floats
    score: Callable[[Floats], float]

    def value(self) -> float:
        return float(self.score(self.rows.sum(axis=0)))


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None  # 95%, over resampled sentences


class SentenceBleu(NamedTuple):
    """sacreBLEU's counts for each output, and its smoothed score."""

    matches: Floats  # [sentences, orders]
    ngrams: Floats  # [sentences, orders]
    lengths: Floats  # [sentences, 2]: of the output, and of the reference that is nearest in length
    scores: Floats  # [sentences], from 0 to 100

    def corpus(self) -> Statistic:
        return Statistic(np.hstack([self.matches, self.ngrams, self.lengths]), _corpus_bleu)


def mean_of(values: Floats) -> Statistic:
    rows = np.column_stack([values, np.ones(len(values))])
    return Statistic(rows, lambda total: total[0] / total[1])


def sentence_bleu(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> SentenceBleu:
    """For normalised sentences. Each output has one or more references."""
    metric = BLEU(tokenize="none", effective_order=True, force=True)
    found = [metric.sentence_score(o, list(r)) for o, r in zip(outputs, references, strict=True)]
    return SentenceBleu(
        matches=np.array([one.counts for one in found], dtype=float),
        ngrams=np.array([one.totals for one in found], dtype=float),
        lengths=np.array([[one.sys_len, one.ref_len] for one in found], dtype=float),
        scores=np.array([min(100.0, one.score) for one in found]),
    )


def corpus_bleu(outputs: Sequence[str], references: Sequence[str]) -> float:
    """For sentences as they are written, with one reference each."""
    single = [[normalise(reference)] for reference in references]
    return sentence_bleu(list(map(normalise, outputs)), single).corpus().value()


def estimate(
    statistics: Mapping[str, Statistic],
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Each defined score, and its 95% percentile interval over resampled sentences."""
    scores = {name: statistic.value() for name, statistic in statistics.items()}
    scores = {name: score for name, score in scores.items() if math.isfinite(score)}
    draws = {name: resampled(statistics[name]) for name in scores}
    return scores, {name: np.nanpercentile(d, _PERCENTILES).tolist() for name, d in draws.items()}


def resampled(statistic: Statistic) -> Floats:
    """[RESAMPLES]. Every statistic gets the same resamplings, so their draws are paired."""
    rng, count, draws = np.random.default_rng(0), len(statistic.rows), []
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
        draws.append(statistic.score(weights @ statistic.rows))
    return np.array(draws)


def paired_difference(first: Sequence[Statistic], second: Sequence[Statistic]) -> Estimate:
    """The mean of first − second, with a 95% interval. Each has a statistic for each seed.

    Sentences are resampled, alike for both. With several seeds, Student's interval over them is
    added in quadrature: a bootstrap over three seeds would be far too narrow.
    """
    pairs = list(zip(first, second, strict=True))
    by_seed = np.array([one.value() - other.value() for one, other in pairs])
    draws = np.mean([resampled(a) - resampled(b) for a, b in pairs], axis=0)
    value, (low, high) = float(by_seed.mean()), np.nanpercentile(draws, _PERCENTILES)
    over_seeds = 0.0
    if len(pairs) > 1:
        error = by_seed.std(ddof=1) / math.sqrt(len(pairs))
        over_seeds = stdtrit(len(pairs) - 1, _PERCENTILES[1] / 100) * error  # Student's t
    below, above = (math.hypot(end - value, over_seeds) for end in (low, high))
    return Estimate(value, (value - below, value + above))


def by_sentence(statistic: Statistic) -> list[float]:
    """Each sentence's score on its own."""
    if statistic.score is _corpus_bleu:  # which is 0 for any sentence of under four words
        return [_corpus_bleu(row, effective_order=True) for row in statistic.rows]
    return [float(statistic.score(row)) for row in statistic.rows]


def short_hash(value: object) -> str:
    """Of anything that JSON can hold, for a signature."""
    return digest_of(value)[:_HASH_DIGITS]


def _corpus_bleu(total: Floats, effective_order: bool = False) -> float:
    *counts, length, reference_length = (round(value) for value in total)
    matches, ngrams = counts[:BLEU_ORDERS], counts[BLEU_ORDERS:]
    found = BLEU.compute_bleu(
        matches, ngrams, length, reference_length, "exp", effective_order=effective_order
    )
    return min(100.0, found.score)
