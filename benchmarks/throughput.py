"""Stacked runs a second at several stack sizes, and the paper's text model's sentences a second.

`make gpu-check` runs this. On the meta device it checks the code's path, and times nothing real.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from identify.estimators import TrainingSettings
from identify.estimators._models import Shape
from identify.estimators._stacked_fit import train_model
from text_pipeline import TextSettings
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.network import TextMatte
from text_pipeline._models.lstm.training import make_optimisers
from theory_checks._common.devices import choose_device, one_thread

SHAPE = Shape(observed_dim=32, content_dim=4, style_dim=2, domains=4)


def seconds(work: Callable[[], object], device: torch.device) -> float:
    start = time.perf_counter()
    work()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def runs_a_second(models: int, steps: int, device: torch.device) -> float:
    """Of `matte` at the default number of steps, from the time of fewer."""
    x = torch.randn(models, 2000, SHAPE.observed_dim, device=device)
    u = torch.randint(SHAPE.domains, x.shape[:2], device=device)
    fit = partial(train_model, "matte", x, u, range(models), SHAPE)
    with one_thread():
        seconds(partial(fit, TrainingSettings(steps=2)), device)  # the first step loads much code
        taken = seconds(partial(fit, TrainingSettings(steps=steps)), device)
    return models * steps / TrainingSettings.steps / taken


def sentences_a_second(settings: TextSettings, steps: int, device: torch.device) -> float:
    """Training on random words, with both penalties."""
    network = TextMatte(settings, settings.vocabulary_size, SHAPE.domains).to(device)
    optimisers = [] if device.type == "meta" else make_optimisers(network, settings)
    shape = settings.batch_size, settings.span or settings.max_length
    words = np.random.default_rng(0).integers(3, settings.vocabulary_size, shape)
    u = torch.zeros(1, settings.batch_size, dtype=torch.long, device=device)

    def step(number: int) -> None:
        network.training_loss(make_batch(words, device), u, number, 1).backward()
        for optimiser in optimisers:
            optimiser.step()
        network.zero_grad()

    seconds(partial(step, settings.penalty_interval), device)
    taken = sum(seconds(partial(step, 1 + number), device) for number in range(steps))
    return steps * settings.batch_size / taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", choices=("auto", "cpu", "cuda", "meta"))
    parser.add_argument("--models", type=int, nargs="+", default=[1, 16, 256])
    parser.add_argument("--steps", type=int, default=100, help="that are timed of each stack")
    parser.add_argument("--text-steps", type=int, default=20)
    parser.add_argument("--text-preset", default="paper")
    arguments = parser.parse_args()
    device = torch.device("meta") if arguments.device == "meta" else choose_device(arguments.device)
    print(f"device: {torch.cuda.get_device_name() if device.type == 'cuda' else device.type}")
    rates = []
    for models in arguments.models:
        rates.append(rate := runs_a_second(models, arguments.steps, device))
        print(f"{models} stacked: {rate:.3g} runs a second, {rate / rates[0]:.1f} times the first")
    settings = TextSettings.preset(arguments.text_preset)
    rate = sentences_a_second(settings, arguments.text_steps, device)
    print(f"text, {arguments.text_preset} preset: {rate:.0f} sentences a second")


if __name__ == "__main__":
    main()
