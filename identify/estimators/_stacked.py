"""What the built-in estimators have in common: a stack of `VectorMatte`, trained on Eq. 7."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from identify.estimators._fitted import FittedModel
from identify.estimators._networks import VectorDecoder, VectorEncoder, VectorMatte
from identify.estimators._protocol import Batch, Problem, Shape
from identify.estimators._settings import TrainingSettings, with_auto_as
from identify.estimators._trainer import Stage, Trainer
from identify.matte._prior import StandardPrior
from identify.matte._settings import MatteSettings
from identify.matte._stack import Stack
from theory_checks._common.devices import choose_device, one_thread
from theory_checks._common.options import stored_options, validate_options
from theory_checks._types import Floats, Ints

_SOAP_SHARE, _SOAP_RATE = 0.2, 2.5
_TOLERANCE = 0.01  # nats


@dataclass(frozen=True, kw_only=True)
class StackedEstimator:
    """A subclass gives `name` and `loss_settings`, and may replace `build` and `train`."""

    name: ClassVar[str]
    # Raise both, past each other, whenever a change alters the estimator's results.
    revisions: ClassVar[dict[str, int]] = {"adam": 1, "soap": 2}

    training: TrainingSettings = field(default_factory=TrainingSettings)
    device: str = "auto"

    def __post_init__(self) -> None:
        validate_options(self)

    @property
    def optimiser(self) -> str:
        return with_auto_as("soap", self.training).optimiser

    @property
    def revision(self) -> int:
        return self.revisions[self.optimiser]

    def loss_settings(self) -> dict[str, Any]:
        """The fields of `MatteSettings` that choose the prior and weigh the terms of Eq. 7."""
        return {"prior": "standard"}

    def matte_settings(self, shape: Shape) -> MatteSettings:
        return MatteSettings(
            content_dim=shape.content_dim,
            style_dim=shape.style_dim,
            domains=shape.domains,
            **self.loss_settings(),
        )

    def build(self, shape: Shape, stack: Stack) -> VectorMatte:
        """An untrained stack."""
        return self.networks(shape, stack)

    def networks(
        self, shape: Shape, stack: Stack, prior: StandardPrior | None = None
    ) -> VectorMatte:
        settings, training = self.matte_settings(shape), self.training
        sizes = shape.observed_dim, settings.latent_dim, training.width, training.depth
        encoder = VectorEncoder(stack, *sizes)
        decoder = VectorDecoder(stack, *sizes, training.decoder_noise)
        return VectorMatte(encoder, decoder, settings, stack, prior=prior)

    def main_stage(self) -> Stage:
        training = self.training
        return Stage(training.steps, training.learning_rate, _SOAP_SHARE, _SOAP_RATE, _TOLERANCE)

    def train(self, trainer: Trainer) -> VectorMatte:
        model = trainer.start(self.build(trainer.batch.shape, trainer.stack))
        trainer.minimise_eq_7(model, self.main_stage(), trainer.batch.progress)
        return model

    def fit(
        self, x: Floats, u: Ints, *, content_dim: int, style_dim: int, seed: int
    ) -> FittedModel:
        shape = Shape(x.shape[1], content_dim, style_dim, int(np.max(u)) + 1)
        return self.fit_many(Batch([Problem(x, u, seed)], shape))[0]

    def fit_many(self, batch: Batch) -> list[FittedModel]:
        """One model for each problem, on the CPU. A diverged one encodes to NaN."""
        use_soap = self.optimiser == "soap"
        trainer = Trainer(batch, self.training, use_soap, choose_device(self.device))
        with one_thread():
            stacked = self.train(trainer)
        weights = {key: value.cpu() for key, value in stacked.state_dict().items()}
        models = []
        for index, steps in enumerate(trainer.steps.tolist()[: len(batch.problems)]):
            own = {key: value[[index]] for key, value in weights.items()}
            model = FittedModel(
                self.name,
                batch.shape,
                self.training,
                trainer.units[index],
                own,
                options=stored_options(self),
            )
            model.revision, model.steps = self.revision, int(steps)
            models.append(model)
        return models
