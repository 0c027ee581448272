"""Rows that are sums of sine waves."""

import numpy as np
import torch
from torch import Tensor

from generators._family import masked_weights
from theory_checks._support import Support
from theory_checks._types import Floats, Ints


class Sines:
    """f_i(z) = Σ_m α_im sin(w_im·z + b_im); the linear part copies z_j to its matched row."""

    def __init__(self, support: Support, matched: Ints, rng: np.random.Generator) -> None:
        rows, latents = support.matrix.shape
        # With d_c·d_z waves, gradients at d_c points vary freely, which Theorem B needs.
        waves = support.content_dim * latents
        frequencies = masked_weights(support, waves, rng)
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


FAMILY = Sines
