"""Train one built-in estimator on several data sets of one shape at once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from identify.estimators._fitted import FittedModel, Units
from identify.estimators._ica import fit_fastica, put_style_last
from identify.estimators._models import RefinedMatte, Shape, VectorMatte, build_model, refinable
from identify.estimators._refinement import refine
from identify.estimators._settings import TrainingSettings
from identify.matte._stack import Stack, take_rows
from identify.matte._training import train
from theory_checks._common.devices import one_thread
from theory_checks._common.log import Progress, part_of
from theory_checks._types import Floats, Ints

_REFINEMENT_POINTS = 5120
_TRIAL_SHARE, _TRIAL_POINTS = 0.1, 4096
_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Problem:
    """All that an estimator sees. Rows are in random order; domains are numbered from 0."""

    x: Floats
    u: Ints
    seed: int


def fit_stack(
    name: str,
    problems: Iterable[Problem],
    shape: Shape,
    training: TrainingSettings,
    device: torch.device,
    progress: Progress | None = None,
) -> list[FittedModel]:
    """One fitted model for each problem, on the CPU. A diverged one encodes to NaN."""
    units, standardised, domains, seeds = [], [], [], []
    for problem in problems:  # one at a time, so that no float64 copy outlives its turn
        units.append(Units.of(problem.x))
        standardised.append(units[-1].standardise(problem.x))
        domains.append(problem.u)
        seeds.append(problem.seed)
    x = torch.cat(standardised).to(device)
    u = torch.from_numpy(np.stack(domains)).long().to(device)
    del standardised
    with one_thread():
        model = train_model(name, x, u, seeds, shape, training, progress)
    weights = {key: value.cpu() for key, value in model.state_dict().items()}
    return [
        FittedModel(name, shape, training, unit, {k: v[[index]] for k, v in weights.items()})
        for index, unit in enumerate(units)
    ]


def train_model(
    name: str,
    x: Tensor,
    u: Tensor,
    seeds: Sequence[int],
    shape: Shape,
    training: TrainingSettings,
    progress: Progress | None = None,
) -> VectorMatte:
    """x is [models, n, d_x] and u is [models, n], on the device to train on."""
    stack = Stack(seeds)
    if name != "matte-refined":
        model = build_model(name, shape, training, stack).to(x.device)
        if name == "fastica":
            fit_fastica(model.encoder, model.decoder, x, seeds)
        else:
            _fit_loss(model, x, u, stack, training, training.steps, progress)
        if name in ("ivae", "fastica"):
            put_style_last(model.encoder, model.decoder, model.prior, x, shape.style_dim)
        return model
    vae = _best_start(x, u, stack, shape, training, part_of(progress, 0, 0.15))
    _fit_loss(vae, x, u, stack, training, training.steps, part_of(progress, 0.15, 0.5))
    refined = refinable(vae, shape, training, stack).to(x.device)
    _fit_chart(refined, x, stack, training, part_of(progress, 0.5, 0.85))
    _fit_prior(refined, x, u, stack, training, part_of(progress, 0.85, 1))
    return refined


def _fit_loss(
    model: VectorMatte,
    x: Tensor,
    u: Tensor,
    stack: Stack,
    training: TrainingSettings,
    steps: int,
    progress: Progress | None,
) -> None:
    """Minimise Eq. 7."""

    def loss(done: float) -> Tensor:
        rows = stack.integers(x.shape[1], training.batch_size)
        return model.losses(take_rows(x, rows), take_rows(u, rows), done)["total"]

    train(
        model.parameters(),
        loss,
        steps=steps,
        learning_rate=training.learning_rate,
        progress=progress,
    )


def _best_start(
    x: Tensor,
    u: Tensor,
    stack: Stack,
    shape: Shape,
    training: TrainingSettings,
    progress: Progress | None,
) -> VectorMatte:
    """For each problem, the briefly trained VAE with the best ELBO.

    Some starts tear the data manifold, which no invertible chart repairs. The tear shows early,
    as a worse ELBO.
    """
    starts, losses = [], []
    for index in range(training.starts):
        vae = build_model("vae", shape, training, stack).to(x.device)
        stage = part_of(progress, index / training.starts, (index + 1) / training.starts)
        _fit_loss(vae, x, u, stack, training, math.ceil(_TRIAL_SHARE * training.steps), stage)
        with torch.no_grad():
            losses.append(vae.losses(x[:, :_TRIAL_POINTS], u[:, :_TRIAL_POINTS])["total"])
        starts.append(vae.state_dict())
    best = torch.stack(losses).nan_to_num(nan=torch.inf).argmin(dim=0)
    models = torch.arange(len(stack), device=x.device)
    vae.load_state_dict(
        {key: torch.stack([start[key] for start in starts])[best, models] for key in starts[0]}
    )
    return vae


def _fit_chart(
    model: RefinedMatte,
    x: Tensor,
    stack: Stack,
    training: TrainingSettings,
    progress: Progress | None,
) -> None:
    with torch.no_grad():
        parts = [model.encoder(part)[0] for part in x[:, :_REFINEMENT_POINTS].split(_CHUNK, dim=1)]
        jacobian = torch.cat([model.decoder.jacobian(z, None, slice(None)) for z in parts], dim=1)
    z = torch.cat(parts, dim=1)
    refine(model.chart, z, jacobian, model.settings.style_dim, stack, training, progress)


def _fit_prior(
    model: RefinedMatte,
    x: Tensor,
    u: Tensor,
    stack: Stack,
    training: TrainingSettings,
    progress: Progress | None,
) -> None:
    """r_c and r_s by maximum likelihood on the refined latents."""
    with torch.no_grad():
        blocks = zip(*map(model.encode, x.split(_CHUNK, dim=1)), strict=True)
        c, s = (torch.cat(parts, dim=1) for parts in blocks)

    def loss(_: float) -> Tensor:
        rows = stack.integers(x.shape[1], training.batch_size)
        content, style = model.prior.log_density(*(take_rows(a, rows) for a in (c, s, u)))
        return -(content + style).mean(dim=1)

    train(
        model.prior.parameters(),
        loss,
        steps=training.refine_steps,
        learning_rate=0.01,
        progress=progress,
    )
