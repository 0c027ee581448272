"""Confounded groups to train on, and unconfounded text to judge by."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._types import Floats

Labelled = tuple[str, int]
Corpora = dict[str, list[Labelled]]  # by name; all of a corpus have one label


@dataclass(frozen=True, kw_only=True)
class ConfoundedTask:
    """`tested` is confounded as the training groups are, and `crossed` the other way round."""

    name: str
    attribute: str  # the confounder
    designs: dict[str, Corpora]  # the first trains the transfer models; the rest only classifiers
    judge: dict[str, list[Labelled]]  # by split
    tested: list[Labelled]
    crossed: list[Labelled]
    read: Callable[[Sequence[str]], list[str]]  # each sentence's attribute
    truth: Mapping[str, str] = field(default_factory=dict)  # by sentence, if `read` can err


def agreement(found: ArrayLike, wanted: ArrayLike) -> Floats:
    """100 where they are equal, and otherwise 0."""
    return np.where(np.array(found) == np.array(wanted), 100.0, 0.0)
