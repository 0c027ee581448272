"""The nonlinear part of g: one random function for each row, of that row's parents only."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from theory_checks._support import Support
from theory_checks._types import Floats, Ints


class Family(Protocol):
    """Row functions f_i and a linear part. `gain` scales the inputs, so it sets the curvature."""

    linear: Floats  # [d_x, d_z], inside the support and invertible on the matched rows
    lipschitz: Floats  # [d_x], bounds ‖∇f_i‖₁ at gain 1
    units: int  # of the widest layer, over all rows

    def __call__(self, z: Tensor) -> Tensor: ...


class Sines:
    """f_i(z) = Σ_m α_im sin(w_im·z + b_im); the linear part copies z_j to its matched row."""

    def __init__(self, support: Support, matched: Ints, rng: np.random.Generator) -> None:
        rows, latents = support.matrix.shape
        # With d_c·d_z waves, gradients at d_c points vary freely, which Theorem B needs.
        waves = support.content_dim * latents
        frequencies = _masked_weights(support, waves, rng)
        amplitudes = rng.standard_normal((rows, waves)) / np.sqrt(waves)
        self.linear: Floats = np.zeros((rows, latents))
        self.linear[matched, np.arange(latents)] = 1
        self.lipschitz = (np.abs(amplitudes) * np.abs(frequencies).sum(axis=2)).sum(axis=1)
        self.units = rows * waves
        self._frequencies = torch.tensor(frequencies)
        self._amplitudes = torch.tensor(amplitudes)
        self._phases = torch.tensor(rng.uniform(0, 2 * np.pi, (rows, waves)))

    def __call__(self, z: Tensor) -> Tensor:
        angles = torch.einsum("nj,imj->nim", z, self._frequencies) + self._phases
        return (torch.sin(angles) * self._amplitudes).sum(dim=2)


class TanhNetworks:
    """f_i is a tanh network with two hidden layers; matched rows mix all their parents linearly.

    Unlike `Sines`, it saturates, and no row is close to a copy of one latent.
    """

    def __init__(self, support: Support, matched: Ints, rng: np.random.Generator) -> None:
        rows, latents = support.matrix.shape
        width, inner_width = max(8, 2 * latents), 8
        first = _masked_weights(support, width, rng)
        second = rng.standard_normal((rows, inner_width, width)) * 2.5 / np.sqrt(width)
        last = rng.standard_normal((rows, inner_width)) / np.sqrt(inner_width)
        self.linear: Floats = np.zeros((rows, latents))
        self.linear[matched] = _well_conditioned(support.matrix[matched], rng)
        self.lipschitz = np.einsum("ik,ikm,imj->i", np.abs(last), np.abs(second), np.abs(first))
        self.units = rows * width
        self._weights = [torch.tensor(weights) for weights in (first, second, last)]
        self._biases = [torch.tensor(rng.normal(0, 1.0, (rows, n))) for n in (width, inner_width)]

    def __call__(self, z: Tensor) -> Tensor:
        first, second, last = self._weights
        hidden = torch.tanh(torch.einsum("nj,imj->nim", z, first) + self._biases[0])
        hidden = torch.tanh(torch.einsum("nim,ikm->nik", hidden, second) + self._biases[1])
        return (hidden * last).sum(dim=2)


FAMILIES: dict[str, type[Sines | TanhNetworks]] = {"sine": Sines, "tanh": TanhNetworks}


def _masked_weights(support: Support, units: int, rng: np.random.Generator) -> Floats:
    """[d_x, units, d_z], non-zero exactly on each row's parents, of about unit length."""
    mask = support.matrix[:, None, :]
    weights = rng.standard_normal((support.observed_dim, units, support.latent_dim)) * mask
    return weights / np.sqrt(np.maximum(mask.sum(axis=2, keepdims=True), 1))


def _well_conditioned(mask: np.ndarray, rng: np.random.Generator) -> Floats:
    """The best conditioned of 200 matrices with this support and entries of like size."""
    shape = (200, *mask.shape)
    candidates = rng.choice([-1, 1], shape) * rng.uniform(0.5, 1, shape) * mask
    return candidates[np.linalg.cond(candidates).argmin()]
