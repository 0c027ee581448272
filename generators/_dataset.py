"""A sample from a generator, with its ground truth."""

from dataclasses import dataclass

from theory_checks._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are samples. An estimator may see `x` and `u`; the rest is ground truth."""

    x: Floats
    u: Ints
    c: Floats
    s: Floats
    s_exogenous: Floats
