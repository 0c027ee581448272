"""What the report says of each column and domain."""

from typing import Any, NamedTuple

import numpy as np

from identify.estimators._fitted import Units
from identify.estimators._outputs import checked_output
from identify.estimators._protocol import Latents
from theory_checks._types import Floats, Ints

_LOW_AND_HIGH = (0.16, 0.84)  # a standard deviation each way, for a Gaussian
_MOST_ROWS = 500


class StyleEffect(NamedTuple):
    """For each column: the mean change in its own units, and the mean size in its deviations."""

    change: Floats
    size: Floats


class Explained(NamedTuple):
    """Shares of the variance. A constant column has NaN, and so has a domain with no such rows."""

    by_column: Floats
    by_domain: Floats
    rows_by_domain: Ints


def style_effects(model: Any, x: Floats, latents: Latents, rows: Ints) -> list[StyleEffect]:
    """What raising each style latent from low to high does, with all the others held still."""
    c, s, scale = latents.c[rows[:_MOST_ROWS]], latents.s[rows[:_MOST_ROWS]], Units.of(x).scale
    effects, varies = [], np.ptp(x, axis=0) > 0
    for latent, values in enumerate(np.quantile(latents.s, _LOW_AND_HIGH, axis=0).T):
        is_moved = np.arange(s.shape[1]) == latent
        low, high = (_decoded(model, c, np.where(is_moved, value, s), x) for value in values)
        change = (high - low) * varies
        effects.append(StyleEffect(change.mean(axis=0), np.abs(change).mean(axis=0) / scale))
    return effects


def explained(model: Any, x: Floats, u: Ints, latents: Latents, held: Ints) -> Explained:
    """On the held-out rows, against each column's variance in all the data."""
    decoded, varies = _decoded(model, latents.c[held], latents.s[held], x), np.ptp(x, axis=0) > 0
    lost = np.square((decoded - x[held]) / Units.of(x).scale)
    counts = np.bincount(u[held], minlength=u.max() + 1)
    sums = np.bincount(u[held], lost[:, varies].mean(axis=1), minlength=len(counts))
    by_domain = 1 - sums / np.where(counts > 0, counts, np.nan)
    return Explained(np.where(varies, 1 - lost.mean(axis=0), np.nan), by_domain, counts)


def _decoded(model: Any, c: Floats, s: Floats, x: Floats) -> Floats:
    return checked_output(model.decode(c.copy(), s.copy()), (len(c), x.shape[1]), "`decode`")
