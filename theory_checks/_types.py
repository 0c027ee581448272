"""Array aliases and the result type of every check."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Check:
    """The outcome of one check.

    `holds` is None when a stated limit left the question undecided. `method` is "exact" for
    integer reasoning on a support and "sampled" for floating-point evidence at finitely many
    points. `witness` is JSON-ready and shows why the check failed; its indices start at 0.
    """

    holds: bool | None
    method: Literal["exact", "sampled"]
    explanation: str
    witness: dict[str, Any] | None = None

    def __bool__(self) -> bool:
        # Without this, `if check:` would pass for a failed check.
        return self.holds is True
