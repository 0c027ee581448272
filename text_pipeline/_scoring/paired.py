"""The difference between two systems that were given the same sentences."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import t as student

from text_pipeline._scoring.statistics import PERCENTILES, Estimate, Statistic, resampled


def paired_difference(first: Sequence[Statistic], second: Sequence[Statistic]) -> Estimate:
    """The mean of first − second, with a 95% interval. Each has a statistic for each seed.

    Sentences are resampled, alike for both. With several seeds, Student's interval over them is
    added in quadrature: a bootstrap over three seeds would be far too narrow.
    """
    pairs = list(zip(first, second, strict=True))
    by_seed = np.array([one.value() - other.value() for one, other in pairs])
    draws = np.mean([resampled(a) - resampled(b) for a, b in pairs], axis=0)
    value, (low, high) = float(by_seed.mean()), np.nanpercentile(draws, PERCENTILES)
    over_seeds = 0.0
    if len(pairs) > 1:
        error = by_seed.std(ddof=1) / math.sqrt(len(pairs))
        over_seeds = student.ppf(PERCENTILES[1] / 100, len(pairs) - 1) * error
    below, above = (math.hypot(end - value, over_seeds) for end in (low, high))
    return Estimate(value, (value - below, value + above))
