"""The encoder and decoder for vector data."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from identify.matte._model import Matte
from identify.matte._stack import Stack, StackedLinear

_OUTPUT_SCALE = 0.3
_SPREAD_SCALE, _FIRST_LOG_STD = 0.1, -2.5


class SkipMlp(nn.Module):
    """SiLU layers beside a linear map, stacked."""

    def __init__(self, stack: Stack, inputs: int, outputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(
            StackedLinear(stack, width if layer else inputs, width) for layer in range(depth)
        )
        self.output = StackedLinear(stack, width, outputs, scale=_OUTPUT_SCALE)
        self.skip = nn.Parameter(stack.uniform(inputs, outputs) / math.sqrt(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs
        for layer in self.hidden:
            hidden = silu(layer(hidden))
        return torch.baddbmm(self.output(hidden), inputs, self.skip)

    def jacobian(self, inputs: Tensor, columns: slice) -> Tensor:
        """[models, n, columns, outputs], carried forward through the layers."""
        hidden, tangent = inputs, None
        for layer in self.hidden:
            assert isinstance(layer, StackedLinear)
            before = layer(hidden)
            gate = torch.sigmoid(before)
            hidden = before * gate
            tangent = layer.weight[:, None, columns] if tangent is None else _push(tangent, layer)
            tangent = tangent * (gate + hidden * (1 - gate))[:, :, None]
        assert tangent is not None
        return _push(tangent, self.output) + self.skip[:, None, columns]


def _push(tangent: Tensor, layer: StackedLinear) -> Tensor:
    return (tangent.flatten(1, 2) @ layer.weight).unflatten(1, tangent.shape[1:3])


class VectorEncoder(nn.Module):
    def __init__(self, stack: Stack, observed: int, latent: int, width: int, depth: int) -> None:
        super().__init__()
        self.network = SkipMlp(stack, observed, 2 * latent, width, depth)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = self.network(x).chunk(2, dim=-1)
        # Starting narrow keeps every latent in use while the decoder is still poor.
        return mean, _SPREAD_SCALE * spread + _FIRST_LOG_STD


class VectorDecoder(nn.Module):
    """x ~ N(g(z), σ²I) on standardised x."""

    def __init__(
        self, stack: Stack, observed: int, latent: int, width: int, depth: int, noise: float
    ) -> None:
        super().__init__()
        self.network = SkipMlp(stack, latent, observed, width, depth)
        self.noise = noise

    def forward(self, z: Tensor) -> Tensor:
        return self.network(z)

    def negative_log_likelihood(self, z: Tensor, x: Tensor) -> Tensor:
        """Up to a constant."""
        return (self(z) - x).square().sum(dim=-1) / (2 * self.noise**2)

    def jacobian(self, z: Tensor, x: Tensor | None, columns: slice) -> Tensor:
        return self.network.jacobian(z, columns)


class VectorMatte(Matte):
    encoder: VectorEncoder
    decoder: VectorDecoder
