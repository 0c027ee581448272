"""A VAE with a standard normal prior. Its last d_s latents are called style."""

from dataclasses import dataclass

from identify.estimators._networks import VectorMatte
from identify.estimators._plain_vae import PlainVae
from identify.estimators._trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class Vae(PlainVae):
    def train(self, trainer: Trainer) -> VectorMatte:
        if self.optimiser == "adam":  # revision 1 has a single start
            return super().train(trainer)
        return self.best_of_starts(trainer, trainer.batch.progress)


ESTIMATOR = Vae
