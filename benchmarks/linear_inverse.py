"""How hard the generators are: what least squares reads from x when shown the true latents."""

from statistics import median

import numpy as np
from sklearn.linear_model import LinearRegression

from generators import Generator, GeneratorSettings
from identify.sweep import Experiment

SEEDS = range(10)


def linear_r2(generator: Generator) -> float:
    """Held out, and averaged over the latents."""
    data = generator.sample(Experiment.samples)
    test = generator.sample(Experiment.test_samples, stream=1)
    regression = LinearRegression().fit(data.x, np.hstack([data.c, data.s]))
    return regression.score(test.x, np.hstack([test.c, test.s]))


if __name__ == "__main__":
    for family in ("sine", "tanh"):
        found = [linear_r2(Generator(GeneratorSettings(family=family), seed=s)) for s in SEEDS]
        print(f"{family}: R² {median(found):.4f} [{min(found):.4f}, {max(found):.4f}]")
