"""The map g: exactly a given Jacobian support, and invertible by construction."""

import itertools
import math

import numpy as np
import torch
from scipy.optimize import brentq
from torch import Tensor

from generators._family import draw_family
from generators._settings import GeneratorSettings, Violation
from theory_checks._common import devices  # noqa: F401 (it sets the rounding, before any product)
from theory_checks._common.errors import require
from theory_checks._common.log import Progress
from theory_checks._matching import match_columns
from theory_checks._support import Support
from theory_checks._types import Floats

_CONTRACTION = 0.9
_INVERSE_STEPS = math.ceil(math.log(1e-15, _CONTRACTION))  # to the precision of float64
_SETTLED = 1e-13
_DEFAULT_NONLINEARITY = 0.25
_GAIN_RANGE = (0.005, 4.0)
_USUAL_GAIN_TRIES = 12
_CREASE_WIDTH = 0.2
_VALUES_AT_ONCE = 400_000  # beyond the CPU's cache, time grows faster than the dimensions
_BLOCK = 64  # points; ragged parts would round differently


class Mixing:
    """x = A z + a ⊙ f(gain·z), standardised, in float64.

    Each latent is matched to a row of its own. On those d_z rows A is invertible and
    ‖A⁻¹‖∞·Lip(a ⊙ f) ≤ 0.9, so they alone determine z, smoothly, by Banach's theorem.
    """

    def __init__(
        self,
        support: Support,
        settings: GeneratorSettings,
        violation: Violation,
        reference: Floats,
        rng: np.random.Generator,
        progress: Progress | None = None,
    ) -> None:
        """`reference` is a sample of z, used to set the gain, the units and the folds."""
        order = rng.permutation(support.observed_dim)
        matching = match_columns(support.matrix[order])
        self._matched = order[[matching[column] for column in range(support.latent_dim)]]
        self._family = draw_family(settings.family, support, self._matched, rng)
        self._linear = torch.tensor(self._family.linear)
        self._tangent = torch.zeros_like(self._linear)
        self._unmix = torch.linalg.inv(self._linear[self._matched])

        z = torch.tensor(reference)
        self._set_gain(self._gain_for(settings.nonlinearity, z, progress))
        self._straighten_rows(support, violation.degree_of("ii"), z, rng)
        self._folded = torch.zeros(support.latent_dim, dtype=torch.bool)
        self._folded[[0, support.content_dim]] = violation.violate == "i"
        self._crease = z.quantile(violation.degree_of("i") / 2, dim=0)
        x = self._unscaled(self.fold(z))
        self._centre, self._unit = x.mean(dim=0), torch.where(x.std(dim=0) > 0, x.std(dim=0), 1)

    def __call__(self, z: Tensor) -> Tensor:
        return (self._unscaled(self.fold(z.double())) - self._centre) / self._unit

    def fold(self, z: Tensor) -> Tensor:
        """The identity, unless 1-i is violated: then a smooth mirror image about the crease."""
        mirrored = self._crease + ((z - self._crease) ** 2 + _CREASE_WIDTH**2).sqrt()
        return torch.where(self._folded, mirrored, z)

    def inverse(self, x: Tensor) -> Tensor:
        """z, [n, d_z], from noiseless x, [n, d_x], by fixed-point iteration on the matched rows."""
        require(not self._folded.any(), "this g violates 1-i, so it has no inverse")
        target = (x * self._unit + self._centre)[:, self._matched]
        z = target @ self._unmix.T
        for _ in range(_INVERSE_STEPS):
            previous, z = z, (target - self._curved(z)[:, self._matched]) @ self._unmix.T
            if (z - previous).abs().max() < _SETTLED:
                break
        return z

    def _unscaled(self, z: Tensor) -> Tensor:
        return z @ self._linear.T + self._curved(z)

    def _curved(self, z: Tensor) -> Tensor:
        blocks = max(1, _VALUES_AT_ONCE // (_BLOCK * self._family.units))
        parts = (self._gain * z).split(blocks * _BLOCK)
        return self._amplitude * torch.cat([*map(self._family, parts)]) + z @ self._tangent.T

    def _set_gain(self, gain: float) -> None:
        self._gain = gain
        budget = _CONTRACTION / float(torch.linalg.matrix_norm(self._unmix, ord=math.inf))
        amplitude = np.ones(len(self._linear))
        amplitude[self._matched] = budget / (gain * self._family.lipschitz[self._matched])
        self._amplitude = torch.tensor(amplitude)

    def _gain_for(self, nonlinearity: float | None, z: Tensor, progress: Progress | None) -> float:
        tries = itertools.count()

        def reached(gain: float) -> float:
            if progress:
                progress(min(1, next(tries) / _USUAL_GAIN_TRIES))
            self._set_gain(gain)
            return 1 - linear_share(z.numpy(), self._unscaled(z).numpy())

        target = nonlinearity or _DEFAULT_NONLINEARITY
        least, most = map(reached, _GAIN_RANGE)
        if least < target < most:
            return float(brentq(lambda gain: reached(gain) - target, *_GAIN_RANGE, rtol=1e-3))
        # Matched rows stay nearly linear, so a support with few other rows cannot get far.
        require(
            nonlinearity is None,
            f"a nonlinearity of {nonlinearity} is out of reach: this family and support allow "
            f"{least:.2f} to {most:.2f}",
        )
        return 1.0

    def _straighten_rows(
        self, support: Support, degree: float, z: Tensor, rng: np.random.Generator
    ) -> None:
        """Break the span condition of 1-ii: make rows linear, keeping their parents."""
        eligible = rng.permutation(np.flatnonzero(support.matrix.sum(axis=1) > 1))
        require(
            degree == 0 or len(eligible),
            "1-ii cannot be violated on a support whose rows have at most one parent each",
        )
        rows = eligible[: math.ceil(degree * len(eligible))]
        if len(rows):
            # The tangent at one point obeys the same Lipschitz bound, so g stays invertible.
            tangent = torch.autograd.functional.jacobian(self._curved, z[:1])[0, :, 0]
            self._tangent[rows] = tangent[rows]
            self._amplitude[rows] = 0


def linear_share(z: Floats, x: Floats) -> float:
    """Mean R² of the best affine map from z to each non-constant column of x."""
    x = x[:, x.std(axis=0) > 1e-12]
    design = np.column_stack([z, np.ones(len(z))])
    residual = x - design @ np.linalg.lstsq(design, x, rcond=None)[0]
    return float(1 - (residual.var(axis=0) / x.var(axis=0)).mean())
