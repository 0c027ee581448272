"""The share of its peak that the learning rate has, from a step's number and the count of steps."""

import math
from collections.abc import Callable

Schedule = Callable[[int, int], float]


def constant(step: int, steps: int) -> float:
    return 1.0


def linear_decay(warm_up: float = 0.0) -> Schedule:
    """`warm_up` is the share of the steps over which the rate first rises."""
    return lambda step, steps: _rise(step, steps, warm_up) * (1 - step / steps)


def cosine(warm_up: float = 0.0) -> Schedule:
    def share(step: int, steps: int) -> float:
        return _rise(step, steps, warm_up) * (1 + math.cos(math.pi * step / steps)) / 2

    return share


def _rise(step: int, steps: int, warm_up: float) -> float:
    return min(1.0, (step + 1) / (warm_up * steps)) if warm_up else 1.0
