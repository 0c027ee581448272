"""The stacked networks behind each built-in estimator."""

from dataclasses import dataclass

import torch
from torch import Tensor

from identify.estimators._chart import Chart
from identify.estimators._ica import DomainGaussian
from identify.estimators._networks import VectorDecoder, VectorEncoder
from identify.estimators._settings import TrainingSettings, matte_settings
from identify.matte._model import Matte
from identify.matte._settings import MatteSettings
from identify.matte._stack import Stack


@dataclass(frozen=True)
class Shape:
    observed_dim: int
    content_dim: int
    style_dim: int
    domains: int


class VectorMatte(Matte):
    encoder: VectorEncoder
    decoder: VectorDecoder


class RefinedMatte(VectorMatte):
    """A trained VAE read through a chart, with MATTE's flows as the prior in those coordinates."""

    def __init__(self, vae: VectorMatte, settings: MatteSettings, stack: Stack) -> None:
        super().__init__(vae.encoder, vae.decoder, settings, stack)
        self.chart = Chart(stack, settings.latent_dim)

    def encode(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        return self._split(self.chart.transform(self.encoder(batch)[0]))

    def decoder_input(self, c: Tensor, s: Tensor) -> Tensor:
        return self.chart.inverse(torch.cat([c, s], dim=-1))


def build_model(name: str, shape: Shape, training: TrainingSettings, stack: Stack) -> VectorMatte:
    """An untrained stack."""
    if name == "matte-refined":
        return refinable(build_model("vae", shape, training, stack), shape, training, stack)
    settings = matte_settings(name, training, shape.content_dim, shape.style_dim, shape.domains)
    sizes = shape.observed_dim, settings.latent_dim, training.width, training.depth
    encoder, decoder = (
        VectorEncoder(stack, *sizes),
        VectorDecoder(stack, *sizes, training.decoder_noise),
    )
    model = VectorMatte(encoder, decoder, settings, stack)
    if name == "ivae":
        model.prior = DomainGaussian(len(stack), settings)
    return model


def refinable(
    vae: VectorMatte, shape: Shape, training: TrainingSettings, stack: Stack
) -> RefinedMatte:
    settings = matte_settings(
        "causal-dep", training, shape.content_dim, shape.style_dim, shape.domains
    )
    return RefinedMatte(vae, settings, stack)
