"""Several models of one shape held as one: every parameter and tensor leads with a model axis."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn


class Stack:
    """One random stream for each model, so that no model's draws depend on its stack-mates.

    Draws are made on the CPU, so that a seed means the same on every device.
    """

    def __init__(self, seeds: Sequence[int]) -> None:
        self.restart(seeds)

    def restart(self, seeds: Sequence[int]) -> None:
        """Begin each stream again, so that what follows does not depend on earlier draws."""
        self._streams = [np.random.default_rng(seed) for seed in seeds]

    def __len__(self) -> int:
        return len(self._streams)

    def normal(self, *shape: int) -> Tensor:
        """[models, *shape]."""
        return self._draw(lambda rng: rng.standard_normal(shape, dtype=np.float32))

    def uniform(self, *shape: int) -> Tensor:
        """[models, *shape], in (−1, 1)."""
        return self._draw(lambda rng: 2 * rng.random(shape, dtype=np.float32) - 1)

    def integers(self, high: int, count: int) -> Tensor:
        """[models, count], below `high`."""
        return self._draw(lambda rng: rng.integers(high, size=count))

    def _draw(self, draw: Callable[[np.random.Generator], np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack([draw(rng) for rng in self._streams]))


class StackedLinear(nn.Module):
    """[models, batch, inputs] → [models, batch, outputs]."""

    def __init__(self, stack: Stack, inputs: int, outputs: int, scale: float = 1.0) -> None:
        super().__init__()
        bound = scale / math.sqrt(inputs)
        self.weight = nn.Parameter(bound * stack.uniform(inputs, outputs))
        self.bias = nn.Parameter(bound * stack.uniform(1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


def take_rows(values: Tensor, rows: Tensor) -> Tensor:
    """Each model's own rows: [models, n, ...] and [models, batch] → [models, batch, ...]."""
    models, count = values.shape[:2]
    offsets = count * torch.arange(models, device=values.device)[:, None]
    flat = (rows.to(values.device) + offsets).flatten()
    return values.flatten(0, 1).index_select(0, flat).unflatten(0, rows.shape)
