"""The weights of the signs, which benchmarks/tune_search.py fits."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from theory_checks._types import Floats

WEIGHTS_FILE = "rankers.json"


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
