"""The chance that a draft is clean, from its signs. benchmarks/tune_search.py fits the weights."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from theory_checks._types import Floats

_WEIGHTS_FILE = "rankers.json"


class Ranker(NamedTuple):
    """A logistic model. The first column is its linear term, and any other is a rectified unit."""

    weights: Floats  # [signs, columns]
    intercepts: Floats
    unit_weights: Floats

    @classmethod
    def shipped(cls, name: str, signs: Sequence[str]) -> "Ranker":
        rankers = json.loads(files(__package__).joinpath(_WEIGHTS_FILE).read_text("utf-8"))
        return cls.of(rankers[name], signs)

    @classmethod
    def of(cls, stored: Mapping[str, list[float]], signs: Sequence[str]) -> "Ranker":
        weights = np.array([stored[sign] for sign in signs])
        return cls(weights, np.array(stored["intercepts"]), np.array(stored["unit_weights"]))

    def logits(self, signs: Floats) -> Floats:
        # Not a matrix product, whose rounding may depend on the other rows.
        columns = np.einsum("...s,sc->...c", signs, self.weights) + self.intercepts
        return columns[..., 0] + (columns[..., 1:].clip(min=0) * self.unit_weights).sum(axis=-1)

    def values(self) -> list[list[float]]:
        return [part.ravel().tolist() for part in self]
