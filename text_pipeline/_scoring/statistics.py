"""Scores as functions of sums over sentences, which makes the bootstrap cheap."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU

from text_pipeline._data.tokens import normalise
from theory_checks._types import Floats

RESAMPLES = 1000


class Statistic(NamedTuple):
    """`rows` has one row a sentence; `score` takes their sum, and gives NaN where undefined."""

    rows: Floats
    score: Callable[[Floats], float]


def mean_of(values: Floats) -> Statistic:
    return Statistic(np.column_stack([values, np.ones(len(values))]), lambda t: t[0] / t[1])


def perplexity(nats_and_pieces: Floats) -> Statistic:
    return Statistic(nats_and_pieces, lambda t: math.exp(t[0] / t[1]) if t[1] else math.nan)


def bleu(outputs: Sequence[str], references: Sequence[str]) -> tuple[Statistic, Floats]:
    """Corpus BLEU, and each sentence's smoothed BLEU, for normalised sentences."""
    metric = BLEU(tokenize="none", effective_order=True, force=True)
    scores = [metric.sentence_score(o, [r]) for o, r in zip(outputs, references, strict=True)]
    rows = np.array([[*s.counts, *s.totals, s.sys_len, s.ref_len] for s in scores], dtype=float)

    def corpus_score(total: Floats) -> float:
        counts = [round(value) for value in total]
        found = BLEU.compute_bleu(counts[:4], counts[4:8], counts[8], counts[9], "exp")
        return min(100.0, found.score)

    return Statistic(rows, corpus_score), np.array([min(100.0, s.score) for s in scores])


def corpus_bleu(outputs: Sequence[str], references: Sequence[str]) -> float:
    statistic = bleu(list(map(normalise, outputs)), list(map(normalise, references)))[0]
    return statistic.score(statistic.rows.sum(axis=0))


def diversity_2(sentences: Sequence[str]) -> float | None:
    """Distinct word pairs over all word pairs. It falls as the number of sentences grows."""
    pairs = [pair for sentence in sentences for pair in pairwise(sentence.split())]
    return len(set(pairs)) / len(pairs) if pairs else None


def estimate(
    statistics: Mapping[str, Statistic], count: int
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Each defined score, and its 95% percentile interval over resampled sentences."""
    scores = {name: float(s.score(s.rows.sum(axis=0))) for name, s in statistics.items()}
    scores = {name: score for name, score in scores.items() if not math.isnan(score)}
    rng, draws = np.random.default_rng(0), {name: list[float]() for name in scores}
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
        for name, found in draws.items():
            found.append(statistics[name].score(weights @ statistics[name].rows))
    return scores, {name: np.nanpercentile(d, [2.5, 97.5]).tolist() for name, d in draws.items()}
