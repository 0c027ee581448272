"""The training loop for a stack under SOAP, in which each model stops when it has converged."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from identify.matte._soap import Soap
from identify.matte._training import clipped_gradient, padding_for, parameter_views
from theory_checks._common.log import Progress

_WARM_UP = 0.05
_WINDOW = 50  # steps, over which the loss is averaged
_PATIENCE = 2  # windows without a gain


class _Schedule:
    """Each model's share of the peak rate. It falls in a line to 0 at the last step or, once the
    model's loss has stopped falling, within one more window."""

    def __init__(self, like: Tensor, steps: int, tolerance: float | None) -> None:
        self._tolerance = tolerance
        self._loss = like.new_zeros(len(like))
        self._best = torch.full_like(self._loss, torch.inf)
        self._windows_without_gain = torch.zeros_like(self._loss)
        self.last_step = torch.full_like(self._loss, steps)
        self._slope = 1 / self.last_step

    def share(self, step: int) -> Tensor:
        """[models, 1]."""
        return (self._slope * (self.last_step - step)).clamp(min=0)[:, None]

    def record(self, loss: Tensor) -> None:
        self._loss += loss

    def end_window(self, steps_done: int) -> None:
        if self._tolerance is None:
            return
        mean, self._loss = self._loss / _WINDOW, torch.zeros_like(self._loss)
        gained = mean < self._best - self._tolerance
        self._best = torch.where(gained, mean, self._best)
        self._windows_without_gain = torch.where(gained, 0, self._windows_without_gain + 1)
        end = steps_done + _WINDOW
        converged = (self._windows_without_gain >= _PATIENCE) & (self.last_step > end)
        self._slope = torch.where(converged, self.share(steps_done)[:, 0] / _WINDOW, self._slope)
        self.last_step = torch.where(converged, end, self.last_step)


def train_soap(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[float], Tensor],
    *,
    steps: int,
    learning_rate: float,
    tolerance: float | None = None,
    max_gradient_norm: float = 100.0,
    progress: Progress | None = None,
) -> Tensor:
    """As `train`, and returns the steps that each model took, [models].

    A fall in the loss of less than `tolerance` is no gain. Without one, every step is taken.
    """
    parameters = list(parameters)
    optimiser, padding = Soap(parameters), padding_for(parameters)
    schedule = _Schedule(parameters[0], steps, tolerance)
    for step in range(steps):
        losses = loss(step / steps)
        gradient = clipped_gradient(losses, parameters, padding, max_gradient_norm)
        rate = learning_rate * min(1.0, (step + 1) / (_WARM_UP * steps)) * schedule.share(step)
        with torch.no_grad():
            # Not a plain product: a finished model must stay as it is even under a NaN gradient.
            change = torch.where(rate > 0, rate * optimiser.direction(gradient), 0)
            torch._foreach_sub_(list(parameters), parameter_views(change, parameters))
        schedule.record(losses.detach())
        if progress:
            progress((step + 1) / steps)
        if (step + 1) % _WINDOW == 0:
            schedule.end_window(step + 1)
            # To ask a GPU would stall it; there, finished models stand still to the end.
            if gradient.is_cpu and (schedule.last_step <= step + 1).all():
                break
    return schedule.last_step
