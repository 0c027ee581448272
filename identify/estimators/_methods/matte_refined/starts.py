"""Several VAEs from random weights, of which the best goes on.

Some random starts tear the data manifold, which no invertible chart repairs. The tear shows early,
as a worse ELBO.
"""

import math

import torch

from identify.estimators._networks import VectorMatte
from identify.estimators._plain_vae import PlainVae
from identify.estimators._trainer import Trainer
from theory_checks._common.log import Progress, part_of

_TRIAL_SHARE = 0.1  # of the steps, for each start
_TRIAL_POINTS = 4096


def train_best_start(plain: PlainVae, trainer: Trainer, progress: Progress | None) -> VectorMatte:
    trials = plain.training.starts * _TRIAL_SHARE
    border = trials / (trials + 1)
    vae = _best_start(plain, trainer, part_of(progress, 0, border))
    trainer.minimise_eq_7(vae, plain.main_stage(), part_of(progress, border, 1))
    return vae


def _best_start(plain: PlainVae, trainer: Trainer, progress: Progress | None) -> VectorMatte:
    x, u, count = trainer.x, trainer.u, plain.training.starts
    trial = plain.main_stage()._replace(steps=math.ceil(_TRIAL_SHARE * plain.training.steps))
    starts, losses = [], []
    for index in range(count):
        vae = plain.build(trainer.batch.shape, trainer.stack).to(x.device)
        trainer.minimise_eq_7(vae, trial, part_of(progress, index / count, (index + 1) / count))
        with torch.no_grad():
            losses.append(vae.losses(x[:, :_TRIAL_POINTS], u[:, :_TRIAL_POINTS])["total"])
        starts.append(vae.state_dict())
    best = torch.stack(losses).nan_to_num(nan=torch.inf).argmin(dim=0)
    models = torch.arange(len(x), device=x.device)
    vae.load_state_dict(
        {key: torch.stack([start[key] for start in starts])[best, models] for key in starts[0]}
    )
    return vae
