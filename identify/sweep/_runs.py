"""Train estimators on generators' data, and score them on held-out samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from generators._dataset import Dataset
from generators._generator import Generator
from identify._progress import progress_lines
from identify._run_folder import versions
from identify.estimators._models import Shape
from identify.estimators._protocol import Encodes, Estimator, Latents
from identify.estimators._stacked_fit import Problem, fit_stack
from identify.score import _decoder
from identify.score._latents import score_latents
from identify.sweep._experiment import Experiment
from identify.sweep._store import Record

_JACOBIAN_POINTS = 500


def held_out(generator: Generator, experiment: Experiment) -> Dataset:
    return generator.sample(experiment.test_samples, stream=1)


def run_stack(
    name: str, generators: Sequence[Generator], experiment: Experiment, device: torch.device
) -> list[Record]:
    """One built-in estimator on each generator, trained as one stack."""
    settings = experiment.generator
    shape = Shape(settings.observed_dim, settings.content_dim, settings.style_dim, settings.domains)
    problems = (_problem(generator, experiment) for generator in generators)
    progress = progress_lines(f"training {name}, {len(generators)} at once")
    models = fit_stack(name, problems, shape, experiment.training, device, progress)
    return [
        _score(model, generator, experiment) | {"device": device.type, "versions": versions()}
        for model, generator in zip(models, generators, strict=True)
    ]


def run_own(estimator: Estimator, generator: Generator, experiment: Experiment) -> Record:
    """A user's estimator. Its exception flags this run and spares the others."""
    problem, settings = _problem(generator, experiment), experiment.generator
    try:
        model = estimator.fit(
            problem.x,
            problem.u,
            content_dim=settings.content_dim,
            style_dim=settings.style_dim,
            seed=problem.seed,
        )
        record = _score(model, generator, experiment)
    except Exception as error:
        note = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        record = {"status": "failed", "note": note, "scores": {}}
    return record | {"versions": versions()}


def _problem(generator: Generator, experiment: Experiment) -> Problem:
    data = generator.sample(experiment.samples)
    return Problem(data.x, data.u, generator.seed)


def _score(model: Encodes, generator: Generator, experiment: Experiment) -> Record:
    data = held_out(generator, experiment)
    diverged = {"status": "diverged", "note": "NaN or infinity in the model's output", "scores": {}}
    # Copies, since an estimator that edits its input would otherwise edit the truth.
    latents = model.encode(data.x.copy(), data.u.copy())
    if not all(block is None or np.isfinite(block).all() for block in vars(latents).values()):
        return diverged
    scores = score_latents(data.c, data.s, latents.c, latents.s)
    scores |= _decoder_scores(model, latents, generator, data)
    record: Record = {"status": "ok", "note": "", "scores": scores}
    if hasattr(model, "jacobian"):
        jacobians = model.jacobian(latents.c[:_JACOBIAN_POINTS], latents.s[:_JACOBIAN_POINTS])
        if not np.isfinite(jacobians).all():
            return diverged
        f1, influence = _decoder.support_recovery(generator.support, _decoder.influence(jacobians))
        scores["support_f1"], record["influence"] = f1, influence.round(3).tolist()
    if not np.isfinite(list(scores.values())).all():
        return diverged
    noise_share = 1 - 1 / (1 + experiment.generator.noise**2)
    if scores.get("reconstruction_error", 0) > noise_share + _decoder.POOR_FIT:
        record |= {"status": "poor_fit", "note": "x is not reconstructed"}
    return record


def _decoder_scores(
    model: Any, latents: Latents, generator: Generator, data: Dataset
) -> dict[str, float]:
    scores = {}
    if hasattr(model, "decode"):
        reconstructed = model.decode(latents.c, latents.s)
        scores["reconstruction_error"] = _decoder.reconstruction_error(data.x, reconstructed)
    if hasattr(model, "intervene") and latents.s_exogenous is not None:
        # Each sample takes the style of the one before it, as read by truth and by the model.
        scores["counterfactual_error"] = _decoder.counterfactual_error(
            generator.counterfactual(data.c, data.u, data.s_exogenous),
            generator.counterfactual(data.c, data.u, np.roll(data.s_exogenous, 1, axis=0)),
            model.intervene(latents.c, data.u, np.roll(latents.s_exogenous, 1, axis=0)),
        )
    return scores
