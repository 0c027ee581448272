"""An LSTM's Jacobian, by forward differentiation written in plain tensor operations.

`nn.LSTM` has no forward mode on the CPU and no double backward on cuDNN. Finite differences
would repeat the whole batch, output layer included, for each latent.
"""

from typing import Any

import torch
from torch import Tensor, nn


def lstm_tangents(lstm: nn.LSTM, inputs: Tensor, columns: slice) -> Tensor:
    """∂(outputs)/∂(these input columns, moved at all positions at once).

    `inputs` is [n, positions, features]; the result is [n, columns, positions, hidden].
    """
    # Row 0 of each [n, 1 + columns, ...] holds values and the others their derivatives, so that
    # one product with a weight matrix serves both.
    states = inputs
    for layer, (input_weight, state_weight, *biases) in enumerate(lstm.all_weights):
        bias = biases[0] + biases[1]
        if layer == 0:
            values = (inputs @ input_weight.T + bias)[:, :, None]
            slopes = input_weight[:, columns].T.expand(*inputs.shape[:2], -1, -1)
        else:
            driven = states @ input_weight.T
            values, slopes = driven.split([1, driven.shape[2] - 1], dim=2)
            values = values + bias
        states = _recur(torch.cat([values, slopes], dim=2), state_weight)
    return states[:, :, 1:].transpose(1, 2)


class _FeedbackGradient(torch.autograd.Function):
    """Passes the gates' inputs on, and takes the recurrent weight's gradient in one product.

    Autograd would allocate and add up a whole gradient for every position. The feedback is added
    to these inputs, so it has their gradient. `states` is filled before the backward pass.
    """

    @staticmethod
    def forward(context: Any, driven: Tensor, weight: Tensor, states: list[Tensor]) -> Tensor:
        context.states = states
        return driven.view_as(driven)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        before = torch.stack(context.states, dim=1)[:, :-1]
        return gradient, gradient[:, 1:].flatten(0, 2).T @ before.flatten(0, 2), None


def _recur(driven: Tensor, weight: Tensor) -> Tensor:
    """One layer, from the gates' inputs. Both are [n, positions, 1 + columns, ...]."""
    states: list[Tensor] = []
    detached: list[Tensor] = []
    cell = d_cell = weight.new_zeros(())
    for gates in _FeedbackGradient.apply(driven, weight, detached).unbind(1):
        if states:
            gates = gates + states[-1] @ weight.detach().T
        value, slope = gates.split([1, gates.shape[1] - 1], dim=1)
        # The input, forget, cell and output gates, as `nn.LSTM` names them.
        i, f, g, o = value.chunk(4, dim=2)
        d_i, d_f, d_g, d_o = slope.chunk(4, dim=2)
        i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
        d_cell = (
            f * d_cell
            + (cell * f * (1 - f)) * d_f
            + (g * i * (1 - i)) * d_i
            + (i * (1 - g * g)) * d_g
        )
        cell = f * cell + i * g
        squashed = cell.tanh()
        d_state = (squashed * o * (1 - o)) * d_o + (o * (1 - squashed**2)) * d_cell
        states.append(torch.cat([o * squashed, d_state], dim=1))
        detached.append(states[-1].detach())
    return torch.stack(states, dim=1)
