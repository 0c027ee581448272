"""Where a run's data comes from."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from generators._families.language import Language
from generators._generator import Generator
from identify.estimators._protocol import Problem, Shape
from identify.score._hardness import Labelled
from identify.score._protocol import Truth


@dataclass(frozen=True, eq=False)
class Sample:
    """One seed's data. An estimator is handed `problem` and nothing else.

    `labelled(count)` gives at most so many rows, none of them in `truth`, to measure hardness with.
    A file has no `generator`, but it may state whether the assumptions hold. Sentences have
    a `language` in its place.
    """

    problem: Problem | None  # None once it has been handed out
    truth: Truth
    labelled: Callable[[int], Labelled]
    generator: Generator | None = None
    assumptions_hold: bool | None = None
    language: Language | None = None


class Source(Protocol):
    """A generator's `Recipe`, or a `DataFile`."""

    @property
    def shape(self) -> Shape: ...

    @property
    def samples(self) -> int:
        """How many train each run."""

    @property
    def revision(self) -> int | str:
        """Of the code that makes the data."""

    def identity(self) -> dict[str, Any]:
        """With the revision and a seed, this fixes the data."""

    def sample(self, seed: int) -> Sample: ...


def digest(value: Any, length: int) -> str:
    text = json.dumps(value, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:length]
