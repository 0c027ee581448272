"""The support that a fitted decoder shows, with the entries that could go either way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theory_checks._common.errors import InputError
from theory_checks._support import Support
from theory_checks._types import Bools, Floats
from theory_checks._verdict import Verdict as Assessment
from theory_checks._verdict import assess

# Of a latent's typical influence. A decoder's would-be zeros and weak entries meet in this band.
POSSIBLE, LIKELY, SURE = 0.07, 0.1, 0.15
_STANDARD_ERRORS = 2
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class FittedSupport:
    """`influence`, [d_x, d_z], is the mean size of each Jacobian entry, content first.

    It is relative to its latent's typical entry, and `error` is its standard error over rows.
    """

    influence: Floats
    error: Floats
    content_dim: int

    @classmethod
    def of(cls, jacobian: Floats, content_dim: int) -> "FittedSupport":
        sizes = np.abs(jacobian)
        mean, error = sizes.mean(axis=0), sizes.std(axis=0) / np.sqrt(len(sizes))
        # Weighted by size, so that it does not depend on how many entries are zero.
        typical = np.sqrt((mean**4).sum(axis=0) / ((mean**2).sum(axis=0) + _TINY)) + _TINY
        return cls(mean / typical, error / typical, content_dim)

    @property
    def latent_names(self) -> list[str]:
        sizes = {"c": self.content_dim, "s": self.influence.shape[1] - self.content_dim}
        return [f"{block}{index + 1}" for block, size in sizes.items() for index in range(size)]

    @property
    def likely(self) -> Bools:
        return self.influence > LIKELY

    @property
    def sure(self) -> Bools:
        return self.influence - _STANDARD_ERRORS * self.error > SURE

    @property
    def possible(self) -> Bools:
        return self.influence + _STANDARD_ERRORS * self.error > POSSIBLE

    @cached_property
    def assessment(self) -> Assessment | None:
        """What `theory_checks` says of the likely entries; None if no invertible g has them."""
        try:
            return assess(Support(self.likely, self.content_dim))
        except InputError:
            return None
