"""Time of runs trained as one stack, against the same runs trained one by one."""

import argparse
import time
from statistics import median

from generators import Generator
from identify.estimators import ESTIMATORS, TrainingSettings
from identify.estimators._models import Shape
from identify.estimators._stacked_fit import Problem, fit_stack
from theory_checks._common.devices import choose_device


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=16)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--estimators", nargs="+", choices=ESTIMATORS, default=["matte", "vae"])
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    device, shape = choose_device(arguments.device), Shape(32, 4, 2, 4)
    training = TrainingSettings(steps=arguments.steps, refine_steps=arguments.steps // 5)
    samples = [Generator(seed=seed).sample(2000) for seed in range(arguments.runs)]
    problems = [Problem(data.x, data.u, seed) for seed, data in enumerate(samples)]

    def seconds(name: str, stacks: list[list[Problem]]) -> float:
        start = time.perf_counter()
        for stack in stacks:
            fit_stack(name, stack, shape, training, device)
        return time.perf_counter() - start

    for name in arguments.estimators:
        seconds(name, [problems[:1]])  # PyTorch's first step loads much code
        ratios = [
            seconds(name, [[problem] for problem in problems]) / seconds(name, [problems])
            for _ in range(arguments.repeats)
        ]
        print(
            f"{name}: {arguments.runs} stacked runs are {median(ratios):.1f} "
            f"[{min(ratios):.1f}, {max(ratios):.1f}] times as fast on {device.type}"
        )


if __name__ == "__main__":
    main()
