"""A generator that is yet to be built, which takes a good part of a second."""

from dataclasses import dataclass

import numpy as np

from generators._generator import Generator
from generators._settings import GeneratorSettings, Violation
from generators._shaped_supports import shaped_support
from theory_checks._support import Support


@dataclass(frozen=True)
class Recipe:
    settings: GeneratorSettings
    violation: Violation
    seed: int
    support: Support | None = None
    margin_and_overlap: tuple[int, float] | None = None

    def build(self) -> Generator:
        support = self.support
        if self.margin_and_overlap:
            rng = np.random.default_rng(self.seed)
            support = shaped_support(self.settings, *self.margin_and_overlap, rng)
        return Generator(self.settings, self.violation, seed=self.seed, support=support)
