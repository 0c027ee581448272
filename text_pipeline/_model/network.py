"""The testbed's MATTE with a text encoder and decoder."""

import math

import torch
from torch import Tensor

from identify.matte._model import Matte
from identify.matte._stack import Stack
from text_pipeline._data.encoded import Encoded
from text_pipeline._model.batch import Batch
from text_pipeline._model.decoder import TextDecoder
from text_pipeline._model.encoder import SimplexStyle, TextEncoder
from text_pipeline._model.settings import TextSettings, matte_settings
from text_pipeline._model.word_vectors import word_vectors

_CAPACITY_WEIGHT = 4.0


class TextMatte(Matte):
    """A stack of one: latents are [1, n, dim] and domains [1, n]."""

    encoder: TextEncoder
    decoder: TextDecoder

    def __init__(self, settings: TextSettings, words: int, domains: int) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            encoder, decoder = TextEncoder(settings, words), TextDecoder(settings, words)
        stack = Stack([settings.seed])
        super().__init__(encoder, decoder, matte_settings(settings, domains), stack)
        self.text_settings = settings

    @property
    def device(self) -> torch.device:
        return self.decoder.embedding.weight.device

    def restart_noise(self, seed: int) -> None:
        self._stack.restart([seed])

    @torch.no_grad()
    def learn_word_vectors(self, corpus: Encoded) -> None:
        words, dim = self.decoder.embedding.weight.shape
        vectors, weighted = word_vectors(corpus, words, dim)
        for embedding in (self.encoder.embedding, self.decoder.embedding):
            # Some noise remains, since words in like contexts must still be told apart.
            embedding.weight.mul_(0.25).add_(0.5 * math.sqrt(dim) * vectors)
        if self.encoder.style is not None:
            self.encoder.style.vectors.copy_(weighted)

    def training_loss(self, batch: Batch, u: Tensor, step: int, steps: int) -> Tensor:
        """Eq. 7, plus what the model's backbone adds to it."""
        settings, done = self.text_settings, step / steps
        interval = settings.penalty_interval
        warm = min(1, done / settings.kl_warm_up) if settings.kl_warm_up else 1
        terms = self.losses(
            batch,
            u,
            done,
            kl_scale=warm,
            jacobian_scale=0 if step % interval else interval,
        )
        if settings.model == "beta-vae":
            excess = terms["kl_content"] + terms["kl_style"] - settings.capacity * min(1, 2 * done)
            # One-sided: a KL target is most easily met by a narrow posterior that says nothing.
            return (terms["reconstruction"] + warm * _CAPACITY_WEIGHT * excess.relu())[0]
        if isinstance(self.encoder.style, SimplexStyle):
            return terms["total"][0] + self.encoder.style.loss(batch.words)
        return terms["total"][0]
