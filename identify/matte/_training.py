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
    # Adam runs on one row of numbers for each model. Rows are padded to whole SIMD vectors:
    # left-over elements are rounded differently, which would make the last model special.
    sizes = [parameter[0].numel() for parameter in parameters]
    padding = parameters[0].new_zeros(len(parameters[0]), -sum(sizes) % _VECTOR_WIDTH)
    flat = torch.cat([*(parameter.detach().flatten(1) for parameter in parameters), padding], dim=1)
    rows = flat[:, : sum(sizes)].split(sizes, dim=1)
    views = [row.view_as(parameter) for row, parameter in zip(rows, parameters, strict=True)]
    optimiser = torch.optim.Adam([flat], betas=(0.9, 0.99), fused=flat.is_cpu or flat.is_cuda)
    for step in range(steps):
        done = step / steps
        gradients = torch.autograd.grad(loss(done).sum(), parameters, materialize_grads=True)
        gradient = torch.cat([*(part.flatten(1) for part in gradients), padding], dim=1)
        flat.grad = gradient.mul_(
            (max_gradient_norm / gradient.norm(dim=1, keepdim=True)).clamp(max=1)
        )
        schedule = min(1.0, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * done)) / 2
        optimiser.param_groups[0]["lr"] = learning_rate * schedule
        optimiser.step()
        with torch.no_grad():
            for parameter, view in zip(parameters, views, strict=True):
                parameter.copy_(view)
        if progress:
            progress((step + 1) / steps)
