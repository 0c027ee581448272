"""The style flow s̃ = r_s(s; u, c) of Eq. 5."""

import torch
from torch import Tensor, nn
from zuko.transforms import MonotonicRQSTransform

from identify.matte._stack import Stack, StackedLinear

_BINS = 8
_MAX_LOG_SCALE = 10  # an outlying c would otherwise overflow the density


class StyleFlow(nn.Module):
    """A conditional rational-quadratic spline on each coordinate, after a conditional affine map.

    The context is [α ⊙ c, u] with the attention gate α = tanh(MLP([c, u])). The spline is the
    identity outside ±5; the affine map brings s into that range, whatever its scale.
    With `content_dim` 0 the flow ignores content, which is the paper's Indep ablation.
    """

    def __init__(self, stack: Stack, dim: int, content_dim: int, domain_dim: int, width: int):
        super().__init__()
        context = content_dim + domain_dim
        self.gate = _mlp(stack, context, width, content_dim, 1.0) if content_dim else None
        self.conditioner = _mlp(stack, context, width, dim * (3 * _BINS + 1), 0.1)

    def forward(self, s: Tensor, c: Tensor, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """s̃ [models, n, d_s] and log|det ∂s̃/∂s| [models, n]."""
        shift, log_scale, spline = self._transform(c, embedding)
        s_exogenous, log_slope = spline.call_and_ladj((s - shift) * (-log_scale).exp())
        return s_exogenous, (log_slope - log_scale).sum(dim=-1)

    def inverse(self, s_exogenous: Tensor, c: Tensor, embedding: Tensor) -> Tensor:
        shift, log_scale, spline = self._transform(c, embedding)
        return shift + log_scale.exp() * spline.inv(s_exogenous)

    def _transform(
        self, c: Tensor, embedding: Tensor
    ) -> tuple[Tensor, Tensor, MonotonicRQSTransform]:
        context = embedding
        if self.gate is not None:
            attention = torch.tanh(self.gate(torch.cat([c, embedding], dim=-1)))
            context = torch.cat([attention * c, embedding], dim=-1)
        parameters = self.conditioner(context).unflatten(-1, (-1, 3 * _BINS + 1))
        shift, log_scale, *knots = parameters.split([1, 1, _BINS, _BINS, _BINS - 1], dim=-1)
        log_scale = log_scale.clamp(-_MAX_LOG_SCALE, _MAX_LOG_SCALE)
        return shift[..., 0], log_scale[..., 0], MonotonicRQSTransform(*knots)


def _mlp(stack: Stack, inputs: int, width: int, outputs: int, scale: float) -> nn.Module:
    return nn.Sequential(
        StackedLinear(stack, inputs, width), nn.SiLU(), StackedLinear(stack, width, outputs, scale)
    )
