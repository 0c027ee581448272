"""A sample from a generator, with its ground truth."""

from dataclasses import dataclass

from theory_checks._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are samples. An estimator may see `x` and `u`; the rest is ground truth."""

    x: Floats  # [n, d_x]
    u: Ints  # [n], the domain
    c: Floats  # [n, d_c]
    s: Floats  # [n, d_s]
    s_exogenous: Floats  # [n, d_s], the s̃ from which s was made
