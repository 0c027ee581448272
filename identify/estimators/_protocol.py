"""What a sweep asks of an estimator. It hands over x and u, and never the truth."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from theory_checks._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Latents:
    """A row for each sample."""

    c: Floats
    s: Floats
    s_exogenous: Floats | None = None


class Encodes(Protocol):
    """A fitted model. Three further methods are optional, and each adds a score:

    - `decode(c, s) -> x`: reconstruction error
    - `jacobian(c, s) -> [n, d_x, d_c + d_s]`: support recovery
    - `intervene(c, u, s_exogenous) -> x`: counterfactual error
    """

    def encode(self, x: Floats, u: Ints, /) -> Latents: ...


@runtime_checkable
class Estimator(Protocol):
    """Your own method. `name` identifies its runs, so change it when the method changes."""

    @property
    def name(self) -> str: ...

    def fit(self, x: Floats, u: Ints, *, content_dim: int, style_dim: int, seed: int) -> Encodes:
        """x is [n, d_x]; u is [n], with domains numbered from 0."""
