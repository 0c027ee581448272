"""Runs a minute when trained as one stack and one by one, and their scores against the CPU's.

`make gpu-check` runs this. It fails if a median R² on the device is far from the CPU's.
"""

import argparse
import sys
import time
from statistics import median

import torch

from generators import Generator
from identify.estimators import ESTIMATORS, Batch, FittedModel, TrainingSettings
from identify.estimators._lookup import find_method
from identify.estimators._protocol import Problem, Shape
from identify.score import score_latents
from identify.sweep import Experiment
from theory_checks._common.devices import choose_device

SHAPE = Shape(observed_dim=32, content_dim=4, style_dim=2, domains=4)
FIRST_SEED = 3000
SCORED_SAMPLES = 1000
# Training magnifies rounding, so single runs may differ between devices, but their medians not.
LARGEST_GAP = {"matte-refined": 0.02}
USUAL_LARGEST_GAP = 0.15


def train(
    name: str, stacks: list[list[Problem]], training: TrainingSettings, device: str
) -> tuple[list[FittedModel], float]:
    """The models, and runs a minute. The models come back to the CPU, which waits for a GPU."""
    estimator, start = find_method(name).make(training, device), time.perf_counter()
    models = [model for stack in stacks for model in estimator.fit_many(Batch(stack, SHAPE))]
    return models, 60 * len(models) / (time.perf_counter() - start)


def median_scores(models: list[FittedModel], generators: list[Generator]) -> list[float]:
    rows = []
    for model, generator in zip(models, generators, strict=False):
        test = generator.sample(SCORED_SAMPLES, stream=1)
        found = model.encode(test.x, test.u)
        rows.append(score_latents(test.c, test.s, found.c, found.s))
    return [median(row[key] for row in rows) for key in ("r2_content", "r2_style")]


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=16, help="in the stack")
    parser.add_argument("--singles", type=int, default=2, help="runs that are timed one by one")
    parser.add_argument("--data-sets", type=int, default=9, help="a larger stack repeats them")
    parser.add_argument("--samples", type=int, default=Experiment.samples)
    parser.add_argument("--steps", type=int, default=TrainingSettings.steps)
    parser.add_argument(
        "--estimators", nargs="+", choices=ESTIMATORS, default=["vae", "matte", "matte-refined"]
    )
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args(words)
    device = choose_device(arguments.device).type
    training = TrainingSettings(steps=arguments.steps, refine_steps=max(1, arguments.steps // 5))
    count = min(arguments.data_sets, arguments.runs)
    generators = [Generator(seed=FIRST_SEED + index) for index in range(count)]
    drawn = [generator.sample(arguments.samples) for generator in generators]
    problems = [
        Problem(drawn[seed % count].x, drawn[seed % count].u, seed)
        for seed in range(arguments.runs)
    ]
    print(f"device: {torch.cuda.get_device_name() if device == 'cuda' else 'one CPU core'}")

    agrees = True
    for name in arguments.estimators:
        brief = TrainingSettings(steps=2, refine_steps=2)
        train(name, [problems[:1]], brief, device)  # PyTorch's first step loads much code
        _, alone = train(name, [[one] for one in problems[: arguments.singles]], training, device)
        models, stacked = train(name, [problems], training, device)
        print(
            f"{name}: {stacked:.1f} runs a minute in a stack of {len(models)}, {alone:.1f} one by "
            f"one; {stacked / alone:.1f} times as fast",
            flush=True,
        )
        if device != "cpu":
            here = median_scores(models, generators)
            there = median_scores(train(name, [problems[:count]], training, "cpu")[0], generators)
            gap = max(abs(a - b) for a, b in zip(here, there, strict=True))
            agrees = agrees and gap <= LARGEST_GAP.get(name, USUAL_LARGEST_GAP)
            print(
                f"  median R² of content and style: {here[0]:.3f} and {here[1]:.3f}; on the CPU "
                f"{there[0]:.3f} and {there[1]:.3f}"
            )
    if not agrees:
        print("error: the device's scores differ from the CPU's", file=sys.stderr)
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
