"""Rows that are small tanh networks."""

import numpy as np
import torch
from torch import Tensor

from generators._family import masked_weights
from theory_checks._support import Support
from theory_checks._types import Floats, Ints

_CANDIDATES = 200
_MIN_WIDTH = 8
_INNER_GAIN = 2.5  # so that the second layer leaves tanh's linear range


class TanhNetworks:
    """f_i is a tanh network with two hidden layers; matched rows mix all their parents linearly.

    Unlike `Sines`, it saturates, and no row is close to a copy of one latent.
    """

    def __init__(self, support: Support, matched: Ints, rng: np.random.Generator) -> None:
        rows, latents = support.matrix.shape
        width, inner_width = max(_MIN_WIDTH, 2 * latents), _MIN_WIDTH
        first = masked_weights(support, width, rng)
        second = rng.standard_normal((rows, inner_width, width)) * _INNER_GAIN / np.sqrt(width)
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


def _well_conditioned(mask: np.ndarray, rng: np.random.Generator) -> Floats:
    """The best conditioned of many matrices with this support and entries of like size."""
    shape = (_CANDIDATES, *mask.shape)
    candidates = rng.choice([-1, 1], shape) * rng.uniform(0.5, 1, shape) * mask
    return candidates[np.linalg.cond(candidates).argmin()]


FAMILY = TanhNetworks
