"""An LSTM's Jacobian, by forward differentiation written in plain tensor operations.

`nn.LSTM` has no forward mode on the CPU and no double backward on cuDNN. Finite differences
would repeat the whole batch, output layer included, for each latent.
"""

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
            values = (inputs @ input_weight.T + bias)[:, :, None].unbind(1)
            slopes = [input_weight[:, columns].T.expand(len(inputs), -1, -1)] * len(values)
        else:
            driven = states @ input_weight.T
            value_rows, slope_rows = driven.split([1, driven.shape[2] - 1], dim=2)
            values, slopes = (value_rows + bias).unbind(1), list(slope_rows.unbind(1))
        states = _recur(list(values), slopes, state_weight)
    return states[:, :, 1:].transpose(1, 2)


def _recur(values: list[Tensor], slopes: list[Tensor], weight: Tensor) -> Tensor:
    """One layer, from the gates' inputs at each position: [n, positions, 1 + columns, hidden]."""
    states: list[Tensor] = []
    cell = d_cell = weight.new_zeros(())
    for value, slope in zip(values, slopes, strict=True):
        if states:
            fed_back = (states[-1] @ weight.T).split([1, slope.shape[1]], dim=1)
            value, slope = value + fed_back[0], slope + fed_back[1]
        enter, keep, new, show = value.chunk(4, dim=2)
        d_enter, d_keep, d_new, d_show = slope.chunk(4, dim=2)
        enter, keep, new, show = enter.sigmoid(), keep.sigmoid(), new.tanh(), show.sigmoid()
        d_cell = (
            keep * d_cell
            + (cell * keep * (1 - keep)) * d_keep
            + (new * enter * (1 - enter)) * d_enter
            + (enter * (1 - new * new)) * d_new
        )
        cell = keep * cell + enter * new
        squashed = cell.tanh()
        d_state = (squashed * show * (1 - show)) * d_show + (show * (1 - squashed**2)) * d_cell
        states.append(torch.cat([show * squashed, d_state], dim=1))
    return torch.stack(states, dim=1)
