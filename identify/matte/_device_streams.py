"""Random numbers made on a device, in a stream for each model.

PyTorch's generators give one stream to a whole tensor, which would tie a model's draws to its place
in the stack. Here number i of a model's stream is a hash of i and that model's key (SplitMix64).
"""

import math

import torch
from torch import Tensor

# SplitMix64's constants, as signed 64-bit integers.
_STEP = 0x9E3779B97F4A7C15 - 2**64
_ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))
_FLOAT_BITS = 23
_INDEX_BITS = 31


class DeviceStreams:
    """`keys` is [models, 1] of int64, on the device that is to draw."""

    def __init__(self, keys: Tensor) -> None:
        self._keys, self._drawn = keys, 0

    def normal(self, *shape: int) -> Tensor:
        """[models, *shape]."""
        # Odd multiples of 2⁻²³, which lie strictly inside (−1, 1).
        uniform = (2 * self._bits(math.prod(shape), _FLOAT_BITS) + 1) / 2**_FLOAT_BITS - 1
        return (math.sqrt(2) * torch.erfinv(uniform)).unflatten(1, shape)

    def integers(self, high: int, count: int) -> Tensor:
        """[models, count], below `high`."""
        return (self._bits(count, _INDEX_BITS) * high) >> _INDEX_BITS

    def _bits(self, count: int, bits: int) -> Tensor:
        places = torch.arange(self._drawn + 1, self._drawn + count + 1, device=self._keys.device)
        self._drawn += count
        state = self._keys + places * _STEP
        for shift, multiplier in _ROUNDS:
            state = (state ^ _top_bits(state, 64 - shift)) * multiplier
        return _top_bits(state, bits)  # the hash's last round leaves these 31 bits as they are


def _top_bits(values: Tensor, count: int) -> Tensor:
    """`>>` alone would copy the sign bit in."""
    return (values >> (64 - count)) & (2**count - 1)
