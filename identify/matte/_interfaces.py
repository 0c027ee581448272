"""What MATTE needs from an encoder and a decoder.

`batch` is whatever they agree on: a tensor of vectors, or token ids with their lengths. MATTE
never looks inside it. Latents are [models, samples, d_z]; a lone model is a stack of one.
"""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor


class Encoder(Protocol):
    def __call__(self, batch: Any, /) -> tuple[Tensor, Tensor]:
        """Mean and log standard deviation of q(z|x), each [models, samples, d_z]."""


class Decoder(Protocol):
    def negative_log_likelihood(self, z: Tensor, batch: Any, /) -> Tensor:
        """−log p(x|z), [models, samples]."""

    def jacobian(self, z: Tensor, batch: Any, columns: slice, /) -> Tensor:
        """These columns of ∂g/∂z, transposed: [models, samples, columns, outputs].

        `z` holds only the first few samples of the batch. The result must be differentiable.
        """


def autodiff_jacobian(decode: Callable[[Tensor], Tensor], z: Tensor, columns: slice) -> Tensor:
    """`Decoder.jacobian` for any `decode` of [models, samples, d_z] that treats samples alone."""
    directions = torch.eye(z.shape[-1], dtype=z.dtype, device=z.device)[columns]
    derivatives = [
        torch.func.jvp(decode, (z,), (direction.expand_as(z).contiguous(),))[1].flatten(2)
        for direction in directions
    ]
    return torch.stack(derivatives, dim=2)
