"""What a sweep varies, and what it holds fixed."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from generators._settings import Assumption, GeneratorSettings, Violation
from identify.estimators._settings import MIN_SAMPLES, TrainingSettings
from theory_checks._common.options import option, validate_options
from theory_checks._support import Support

DEFAULT_ESTIMATORS = ("vae", "matte", "matte-refined")

# Level 0 meets every assumption and level 1 only just breaks one: for iii, the columns tie.
_DEGREES: dict[Assumption, tuple[float, ...]] = {
    "none": (0.0,),
    "i": (0.0, 0.1, 0.5, 1.0),
    "ii": (0.0, 0.1, 0.5, 1.0),
    "iii": (0.0, 0.05, 0.5, 1.0),
    "2": (0.0, 0.1, 0.5, 1.0),
}


class Level(NamedTuple):
    violate: Assumption
    number: int
    degree: float

    @property
    def violation(self) -> Violation:
        return Violation(self.violate, self.degree)


class Case(NamedTuple):
    """One generator. Level 0 is the same case under every assumption, so it is run once."""

    violation: Violation
    seed: int


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Everything that fixes a run's scores, except its estimator and seed."""

    violate: Literal["none", "i", "ii", "iii", "2", "all"] = option(
        "iii", "the assumption to break, by degrees"
    )
    samples: int = option(20_000, "training samples of each run", low=MIN_SAMPLES, high=1_000_000)
    test_samples: int = option(
        5_000, "held-out samples that score each run", low=MIN_SAMPLES, high=100_000
    )
    generator: GeneratorSettings = field(default_factory=GeneratorSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)
    support: Support | None = None

    def __post_init__(self) -> None:
        validate_options(self)

    @property
    def levels(self) -> list[Level]:
        names = list(_DEGREES)[1:] if self.violate == "all" else [self.violate]
        return [Level(name, *level) for name in names for level in enumerate(_DEGREES[name])]

    def to_json(self) -> dict[str, Any]:
        support = self.support and self.support.matrix.astype(int).tolist()
        return {"command": "sweep", **asdict(self), "support": support}

    def default_folder(self, first_seed: int, estimators: list[str]) -> Path:
        identity = json.dumps([self.to_json(), first_seed, sorted(estimators)]).encode()
        return Path("runs", f"sweep-{self.violate}-{hashlib.sha256(identity).hexdigest()[:8]}")
