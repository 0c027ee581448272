"""The VAE with a standard normal prior, which is an estimator and the first stage of others."""

import copy
import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from identify.estimators._networks import VectorMatte
from identify.estimators._stacked import StackedEstimator
from identify.estimators._trainer import Trainer
from identify.matte._stack import Stack
from theory_checks._common.log import Progress, part_of

_TRIAL_SHARE = 0.1  # of the steps, for each start
_TRIAL_POINTS = 4096


@dataclass(frozen=True, kw_only=True)
class PlainVae(StackedEstimator):
    name: ClassVar[str] = "vae"
    shares: ClassVar[str] = "plain VAE"

    def best_of_starts(self, trainer: Trainer, progress: Progress | None) -> VectorMatte:
        """The start with the best ELBO, trained to the end. A batch trains it only once."""

        def make() -> tuple[dict[str, Tensor], Tensor, Stack]:
            trials = self.training.starts * _TRIAL_SHARE
            border = trials / (trials + 1)
            vae = self._best_start(trainer, part_of(progress, 0, border))
            trainer.minimise_eq_7(vae, self.main_stage(), part_of(progress, border, 1))
            return vae.state_dict(), trainer.steps, trainer.stack

        key = self.shares, self.training, self.optimiser
        weights, trainer.steps, stack = trainer.batch.shared(key, make)
        vae = self.build(trainer.batch.shape, Stack(trainer.seeds)).to(trainer.x.device)
        vae.load_state_dict(weights)
        # What follows draws the same numbers, whoever trained the VAE.
        trainer.stack = copy.deepcopy(stack)
        return vae

    def _best_start(self, trainer: Trainer, progress: Progress | None) -> VectorMatte:
        """Some starts tear the data manifold, which no invertible chart repairs. The tear shows
        early, as a worse ELBO."""
        x, u, count = trainer.x, trainer.u, self.training.starts
        trial = self.main_stage()._replace(steps=math.ceil(_TRIAL_SHARE * self.training.steps))
        starts, losses = [], []
        for index in range(count):
            vae = self.build(trainer.batch.shape, trainer.stack).to(x.device)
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
