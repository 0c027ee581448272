"""The data sets on which the verdict is measured: every family under every condition."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from generators import Generator, GeneratorSettings, Violation
from theory_checks._types import Floats, Ints

from .simulators import SIMULATORS

FAMILIES = ("sine", "tanh", "curved", "mlp", "sprites")
SAMPLES, SCORED_SAMPLES = 10_000, 2000


@dataclass(frozen=True)
class Condition:
    """`told` is added to the true sizes of content and style."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    violation: Violation = Violation()
    told: tuple[int, int] = (0, 0)
    samples: int = SAMPLES


class Data(NamedTuple):
    """The last `SCORED_SAMPLES` rows are never fitted."""

    x: Floats
    u: Ints
    c: Floats
    s: Floats


_VIOLATIONS: dict[Any, tuple[float, ...]] = {
    "i": (0.1, 0.5, 1),
    "ii": (0.5, 1),
    "iii": (0.05, 0.5, 1),
    "2": (0.1, 0.5, 1),
}
CONDITIONS = {
    "default": Condition("intact"),
    "3 + 1": Condition("intact", {"content_dim": 3, "style_dim": 1}),
    "2,000 rows": Condition("intact", samples=2000),
    "skewed": Condition("intact", {"columns": "skewed"}),
    "heavy-tailed": Condition("intact", {"columns": "heavy-tailed"}),
    "shared": Condition("intact", {"content_support": "shared"}),
    "dense": Condition("intact", {"content_support": "dense"}),
    "uncertified": Condition("intact", {"certified": "no"}),
    **{f"noise {noise}": Condition("noise", {"noise": noise}) for noise in (0.1, 0.3, 0.6)},
    **{
        f"{name} at {degree}": Condition(f"violates {name}", violation=Violation(name, degree))
        for name, degrees in _VIOLATIONS.items()
        for degree in degrees
    },
    **{
        f"told {told[0]:+} {told[1]:+}": Condition("wrong sizes", told=told)
        for told in ((-1, 1), (1, -1), (-1, 0), (0, -1), (1, 0), (0, 1))
    },
    "one style, 2 at 0.5": Condition("violates 2", {"style_dim": 1}, Violation("2", 0.5)),
    "one style, 2 at 1": Condition("violates 2", {"style_dim": 1}, Violation("2", 1)),
}
_NOT_FOR_SPRITES = ("shared", "dense", "uncertified")
_FOR_SIMULATORS = ("default", "2,000 rows", "told -1 +1")


def all_cases() -> list[tuple[str, str]]:
    """(source, condition), where a source is a family or a simulator."""
    generated = [
        (family, condition)
        for condition in CONDITIONS
        for family in FAMILIES
        if family != "sprites" or condition not in _NOT_FOR_SPRITES
    ]
    simulated = [(name, condition) for name in SIMULATORS for condition in _FOR_SIMULATORS]
    # A case's place fixes its seed, so this order must stay.
    return sorted(generated + simulated, key=lambda case: case[1].startswith("one style"))


def make_data(source: str, condition: Condition, seed: int) -> Data:
    count = condition.samples + SCORED_SAMPLES
    if source in SIMULATORS:
        x, c, s = SIMULATORS[source](np.random.default_rng(seed), count)
        return Data(x, np.zeros(count, dtype=np.int64), c, s)
    settings = GeneratorSettings(family=source, **condition.settings)
    data = Generator(settings, violation=condition.violation, seed=seed).sample(count)
    return Data(data.x, data.u, data.c, data.s)
