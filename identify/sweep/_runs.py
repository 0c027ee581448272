"""Train estimators on generators' data, and score them on held-out samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from generators._dataset import Dataset
from generators._generator import Generator
from identify._run_folder import versions
from identify.estimators._models import Shape
from identify.estimators._protocol import Encodes, Estimator, Latents
from identify.estimators._settings import TrainingSettings
from identify.estimators._stacked_fit import Problem, fit_stack
from identify.score import _decoder
from identify.score._latents import score_latents
from identify.sweep._store import Record
from theory_checks._common.devices import choose_device
from theory_checks._common.log import progress_lines

_JACOBIAN_POINTS = 500


class Setup(NamedTuple):
    """What an estimator is told, and the samples that train and score it."""

    shape: Shape
    training: TrainingSettings
    samples: int
    test_samples: int


def held_out(generator: Generator, setup: Setup) -> Dataset:
    return generator.sample(setup.test_samples, stream=1)


def run_stack(
    name: str, generators: Sequence[Generator], setup: Setup, device: str
) -> list[Record]:
    """One built-in estimator on each generator, trained as one stack."""
    target = choose_device(device)
    problems = (_problem(generator, setup) for generator in generators)
    progress = progress_lines(f"training {name}, {len(generators)} at once")
    models = fit_stack(name, problems, setup.shape, setup.training, target, progress)
    return [
        _score(model, generator, setup) | {"device": target.type, "versions": versions()}
        for model, generator in zip(models, generators, strict=True)
    ]


def run_own(estimator: Estimator, generator: Generator, setup: Setup) -> Record:
    """A user's estimator. Its exception flags this run and spares the others."""
    problem = _problem(generator, setup)
    try:
        model = estimator.fit(
            problem.x,
            problem.u,
            content_dim=setup.shape.content_dim,
            style_dim=setup.shape.style_dim,
            seed=problem.seed,
        )
        record = _score(model, generator, setup)
    except Exception as error:
        note = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        record = {"status": "failed", "note": note, "scores": {}}
    return record | {"versions": versions()}


def _problem(generator: Generator, setup: Setup) -> Problem:
    data = generator.sample(setup.samples)
    return Problem(data.x, data.u, generator.seed)


def _score(model: Encodes, generator: Generator, setup: Setup) -> Record:
    data = held_out(generator, setup)
    diverged = {"status": "diverged", "note": "NaN or infinity in the model's output", "scores": {}}
    # Copies, since an estimator that edits its input would otherwise edit the truth.
    latents = model.encode(data.x.copy(), data.u.copy())
    if not all(block is None or np.isfinite(block).all() for block in vars(latents).values()):
        return diverged
    scores = score_latents(data.c, data.s, latents.c, latents.s)
    scores |= _decoder_scores(model, latents, generator, data)
    record: Record = {"status": "ok", "note": "", "scores": scores}
    if hasattr(model, "jacobian") and setup.shape.content_dim == generator.settings.content_dim:
        jacobians = model.jacobian(latents.c[:_JACOBIAN_POINTS], latents.s[:_JACOBIAN_POINTS])
        if not np.isfinite(jacobians).all():
            return diverged
        f1, influence = _decoder.support_recovery(generator.support, _decoder.influence(jacobians))
        scores["support_f1"], record["influence"] = f1, influence.round(3).tolist()
    if not np.isfinite(list(scores.values())).all():
        return diverged
    noise_share = 1 - 1 / (1 + generator.settings.noise**2)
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
