"""How often a support drawn uniformly meets the paper's assumptions, and the certificates."""

from collections import Counter

import numpy as np

from theory_checks._support import Support
from theory_checks._verdict import assess

_ROWS, _CONTENT_DIM, _SIZES = 32, 4, (20, 20, 20, 20, 6, 6)


def survey(count: int, seed: int) -> str:
    rng, met = np.random.default_rng(seed), Counter[str]()
    for _ in range(count):
        matrix = np.column_stack([rng.permutation(_ROWS) < size for size in _SIZES])
        met.update(
            key for key, check in assess(Support(matrix, _CONTENT_DIM)).checks.items() if check
        )
    return (
        f"Of {count:,} uniform supports with {_ROWS} rows and columns of {_SIZES}, "
        f"{met['assumption_2'] / count:.1%} meet 1-iii and 2, "
        f"{met['content_certified'] / count:.1%} meet (A), and "
        f"{met['style_certified'] / count:.1%} meet (A) and (B)."
    )
