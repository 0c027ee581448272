"""A differentiable map from latents to observations, seen through NumPy arrays."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._common.errors import require
from theory_checks._types import Floats

if TYPE_CHECKING:
    from torch import Tensor

TorchFunction: TypeAlias = Callable[["Tensor"], "Tensor"]


class Probe:
    """Evaluates a PyTorch function of a batch, [n, d_z] → [n, d_x], and its Jacobians.

    The function is called in the floating-point type of `points`, and must treat rows alone.
    """

    def __init__(self, function: TorchFunction, points: ArrayLike) -> None:
        array = np.asarray(points)
        require(array.ndim == 2 and array.size, f"points must be [n, d_z], not {array.shape}")
        require(np.isfinite(array).all(), "points must be finite")
        self.function = function
        self.points: Floats = array if array.dtype == np.float32 else array.astype(np.float64)
        # Relative size below which a quantity is taken for rounding error.
        self.tolerance = 1e-5 if array.dtype == np.float32 else 1e-10

    def values(self, points: Floats) -> Floats:
        import torch

        with torch.no_grad():
            values = self.function(torch.tensor(points.astype(self.points.dtype)))
        require(
            values.ndim == 2 and len(values) == len(points),
            f"the function must map [n, d_z] to [n, d_x], but returned {tuple(values.shape)}",
        )
        return values.double().numpy()

    def jacobians(self, points: Floats) -> Floats:
        """[n, d_x, d_z], by automatic differentiation."""
        import torch

        with torch.enable_grad():
            z = torch.tensor(points.astype(self.points.dtype), requires_grad=True)
            x = self.function(z)
            # Differentiating a vector-Jacobian product gives columns: d_z passes instead of d_x.
            weights = torch.zeros_like(x, requires_grad=True)
            (pulled,) = torch.autograd.grad(x, z, weights, create_graph=True)
            columns = [
                torch.autograd.grad(column.sum(), weights, retain_graph=True)[0]
                for column in pulled.unbind(dim=1)
            ]
        return torch.stack(columns, dim=-1).double().numpy()

    def sampled_jacobians(self) -> Floats:
        """Jacobians at the points, freed of units, with rounding error set to exactly zero."""
        self.values(self.points[:1])
        jacobians = self.jacobians(self.points)
        require(np.isfinite(jacobians).all(), "the Jacobian is not finite at some of the points")
        jacobians = _scaled_to_peak(jacobians, axes=(0, 2))
        # Before columns are rescaled, which would blow a cancelled column up to size 1.
        is_rounding = np.abs(jacobians).max(axis=0) <= self.tolerance
        jacobians[:, is_rounding] = 0
        return _scaled_to_peak(jacobians, axes=(0, 1))


def _scaled_to_peak(values: Floats, axes: tuple[int, int]) -> Floats:
    peak = np.abs(values).max(axis=axes, keepdims=True)
    return values / np.where(peak > 0, peak, 1)
