"""A model's decoder, examined at its own latents and in units that make columns comparable."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from identify.estimators._fitted import Units
from identify.estimators._methods.matte_tangent.columns import MOST_TAKEN_WHOLE, Warp
from identify.estimators._outputs import checked_output
from identify.estimators._protocol import Latents
from identify.score._regression import squared_distances
from theory_checks._types import Floats

_MOST_ROWS, _MOST_HELD_OUT = 4000, 1000
_MOST_POINTS, _FEWEST_POINTS = 500, 32  # at which the Jacobian is taken
_MOST_ENTRIES = 12_000_000  # of an array, which leaves images fewer rows and points
_NUDGE = 0.05  # of a latent's standard deviation
_WILDEST = 1000  # standard deviations; it keeps a wild decoder's measures finite
_PATHS, _QUANTILES = 8, np.linspace(0.005, 0.995, 100)


@dataclass(frozen=True, eq=False)
class Probe:
    """z, [n, d_z], and y, [n, d_x], are the latents and the data, standardised.

    `residuals` are those of the first rows, which the model was not trained on. `jacobian`,
    [points, d_x, d_z], is ∂y/∂z at the first rows. `distances`, [d_z, steps, steps], are between
    the values of y as one latent runs through its quantiles and the others stand still.
    """

    z: Floats
    y: Floats
    residuals: Floats
    jacobian: Floats
    distances: Floats
    content_dim: int

    @classmethod
    def of(cls, model: Any, x: Floats, latents: Latents, held_out: int) -> "Probe":
        """The first `held_out` rows of x are new to the model."""
        count, split = examined_rows(x.shape[1]), latents.c.shape[1]
        x, z = x[:count], np.hstack([latents.c, latents.s])[:count]
        comparable, units = _comparable_units(x), Units.of(z)

        def decoded(z: Floats) -> Floats:
            found = model.decode(z[:, :split].copy(), z[:, split:].copy())
            found = checked_output(found, (len(z), x.shape[1]), "`decode`")
            return comparable(found).clip(-_WILDEST, _WILDEST)

        y, held = comparable(x), slice(min(held_out, _MOST_HELD_OUT))
        affordable = _MOST_ENTRIES // (x.shape[1] * z.shape[1])
        points = z[: np.clip(affordable, _FEWEST_POINTS, _MOST_POINTS)]
        # Differences, since a user's model need not have a `jacobian`.
        changes = [decoded(points + d) - decoded(points - d) for d in np.diag(_NUDGE * units.scale)]
        jacobian = np.stack(changes, axis=2) / (2 * _NUDGE)
        residuals, is_constant = y[held] - decoded(z[held]), np.ptp(x, axis=0) == 0
        jacobian[:, is_constant] = residuals[:, is_constant] = 0
        distances = np.stack([_distances(decoded, z, latent) for latent in range(z.shape[1])])
        return cls((z - units.centre) / units.scale, y, residuals, jacobian, distances, split)

    @property
    def blocks(self) -> dict[str, slice]:
        return {"content": slice(self.content_dim), "style": slice(self.content_dim, None)}


def examined_rows(columns: int) -> int:
    return min(_MOST_ROWS, _MOST_ENTRIES // columns)


def _distances(decoded: Callable[[Floats], Floats], z: Floats, latent: int) -> Floats:
    """The root mean square over several paths, which start from different rows."""
    points = np.tile(z[:_PATHS], (len(_QUANTILES), 1, 1))
    points[:, :, latent] = np.quantile(z[:, latent], _QUANTILES)[:, None]
    paths = decoded(points.reshape(-1, z.shape[1])).reshape(len(_QUANTILES), -1)
    return np.sqrt(squared_distances(paths, paths).clip(min=0) / points.shape[1])


def _comparable_units(x: Floats) -> Callable[[Floats], Floats]:
    """Standardised. In a table, long tails are also tamed and unrelated columns muted."""
    units = Units.of(x)
    if x.shape[1] > MOST_TAKEN_WHOLE:
        return lambda values: (values - units.centre) / units.scale
    warp = Warp(x.shape[1])
    warp.fit(units.standardise(x)[0])

    def warped(values: Floats) -> Floats:
        found = warp(units.standardise(values)[0]).numpy()
        return checked_output(found, values.shape, "`decode`")

    return warped
