"""The training loop for a stack. Nothing in it mixes one model's numbers with another's."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from theory_checks._common.log import Progress

_WARM_UP = 0.1
_VECTOR_WIDTH = 64


def train(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[float], Tensor],
    *,
    steps: int,
    learning_rate: float,
    max_gradient_norm: float = 100.0,
    progress: Progress | None = None,
) -> None:
    """Adam with a linear warm-up, cosine decay, and each model's gradient clipped on its own.

    `loss` draws a batch and returns [models], given the share of training that is done. Every
    parameter leads with the model axis. A model that diverges turns to NaN alone.
    """
    parameters = list(parameters)
    padding = padding_for(parameters)
    flat = torch.cat([*(parameter.detach().flatten(1) for parameter in parameters), padding], dim=1)
    views = parameter_views(flat, parameters)
    optimiser = torch.optim.Adam([flat], betas=(0.9, 0.99), fused=flat.is_cpu or flat.is_cuda)
    for step in range(steps):
        done = step / steps
        flat.grad = clipped_gradient(loss(done), parameters, padding, max_gradient_norm)
        schedule = min(1.0, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * done)) / 2
        optimiser.param_groups[0]["lr"] = learning_rate * schedule
        optimiser.step()
        with torch.no_grad():
            torch._foreach_copy_(list(parameters), views)
        if progress:
            progress((step + 1) / steps)


def padding_for(parameters: list[nn.Parameter]) -> Tensor:
    """Zeros that fill each model's row of all its values up to whole SIMD vectors.

    Left-over elements are rounded differently, which would make the last model special.
    """
    values = sum(parameter[0].numel() for parameter in parameters)
    return parameters[0].new_zeros(len(parameters[0]), -values % _VECTOR_WIDTH)


def parameter_views(flat: Tensor, parameters: list[nn.Parameter]) -> list[Tensor]:
    """A view of [models, values] in each parameter's shape."""
    sizes = [parameter.shape[1:].numel() for parameter in parameters]
    rows = flat[:, : sum(sizes)].split(sizes, dim=1)
    return [row.view_as(parameter) for row, parameter in zip(rows, parameters, strict=True)]


def clipped_gradient(
    losses: Tensor, parameters: list[nn.Parameter], padding: Tensor, max_norm: float
) -> Tensor:
    """[models, values], with no row longer than `max_norm`."""
    gradients = torch.autograd.grad(losses.sum(), parameters, materialize_grads=True)
    gradient = torch.cat([*(part.flatten(1) for part in gradients), padding], dim=1)
    return gradient.mul_((max_norm / gradient.norm(dim=1, keepdim=True)).clamp(max=1))
