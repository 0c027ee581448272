import numpy as np
import pytest

from text_pipeline._scoring.paired import paired_difference
from text_pipeline._scoring.statistics import mean_of


def test_what_sentences_share_cancels():
    hardness = np.random.default_rng(0).normal(0, 30, 100)
    value, interval = paired_difference([mean_of(hardness + 2)], [mean_of(hardness)])
    assert (value, *interval) == pytest.approx((2, 2, 2))


def test_one_seed_gets_the_interval_over_sentences():
    gaps = np.random.default_rng(0).normal(1, 10, 400)
    _, (low, high) = paired_difference([mean_of(gaps)], [mean_of(np.zeros(400))])
    assert (high - low) / 2 == pytest.approx(1.96 * gaps.std() / 20, rel=0.1)


def test_three_seeds_get_students_interval():
    first = [mean_of(np.full(20, gap)) for gap in (1.0, 2.0, 3.0)]
    value, interval = paired_difference(first, [mean_of(np.zeros(20))] * 3)
    assert (value, *interval) == pytest.approx((2, 2 - 2.484, 2 + 2.484), abs=1e-3)
