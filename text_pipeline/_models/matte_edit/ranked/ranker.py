"""The weights of the signs, which benchmarks/tune_search.py fits."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from theory_checks._types import Floats

WEIGHTS_FILE = "rankers.json"
# Of the logit that a sentence reads as the style, in a reader's opinion.
_SLOPE, _MARGIN = 3.0, 0.6


def scores_of(logits: Floats, opinions: Sequence[Floats], reach: float) -> Floats:
    return logits + reach * log_reaching(logits, opinions)


def log_reaching(logits: Floats, opinions: Sequence[Floats]) -> Floats:
    """A draft reaches the style if it is clean, or else if all the readers' `opinions` say so."""
    convinces = np.mean([log_expit(_SLOPE * (one - _MARGIN)) for one in opinions], axis=0)
    return np.logaddexp(log_expit(logits), log_expit(-logits) + convinces)


class Ranker(NamedTuple):
    """A logistic model of whether a draft is clean."""

    weights: Floats
    intercept: float

    @classmethod
    def shipped(cls, name: str, signs: Sequence[str]) -> "Ranker":
        stored = json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_text("utf-8"))[name]
        return cls(np.array([stored[sign] for sign in signs]), stored["intercept"])

    def logits(self, signs: Floats) -> Floats:
        # Not a matrix product, whose rounding may depend on the other rows.
        return (signs * self.weights).sum(axis=-1) + self.intercept
