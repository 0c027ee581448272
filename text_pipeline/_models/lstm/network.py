"""The testbed's MATTE with a text encoder and decoder."""

import math

import torch
from torch import Tensor

from identify.matte._model import Matte
from identify.matte._stack import Stack
from text_pipeline._core.distributed import ALONE, Team
from text_pipeline._data.encoded import Encoded
from text_pipeline._models.lstm.batch import Batch
from text_pipeline._models.lstm.decoder import TextDecoder
from text_pipeline._models.lstm.encoder import SimplexStyle, TextEncoder
from text_pipeline._models.lstm.settings import TextSettings, matte_settings
from text_pipeline._models.lstm.word_vectors import word_vectors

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

    def training_loss(
        self, batch: Batch, u: Tensor, step: int, steps: int, team: Team = ALONE
    ) -> Tensor:
        """Eq. 7, plus what the model's backbone adds to it. A team's losses add up to it."""
        settings, done, count = self.text_settings, step / steps, u.shape[1]
        rows = team.rows(count, settings.jacobian_samples)
        share = (rows.stop - rows.start) / count
        if not share:  # a row of no weight keeps this process in step with the others
            rows = slice(0, 1)
        # Each sentence gets the noise that it would get in one process.
        self._stack.normal(rows.start, self.settings.latent_dim)
        interval = settings.penalty_interval
        warm = min(1, done / settings.kl_warm_up) if settings.kl_warm_up else 1
        terms = self.losses(
            Batch(*(part[rows] for part in batch)),
            u[:, rows],
            done,
            kl_scale=warm,
            jacobian_scale=0 if step % interval or team.rank else interval / share,
        )
        if settings.model == "beta-vae":
            excess = terms["kl_content"] + terms["kl_style"] - settings.capacity * min(1, 2 * done)
            # One-sided: a KL target is most easily met by a narrow posterior that says nothing.
            excess = excess * (team.sum(share * excess) > 0)
            return share * (terms["reconstruction"] + warm * _CAPACITY_WEIGHT * excess)[0]
        if isinstance(self.encoder.style, SimplexStyle):
            return share * (terms["total"][0] + self.encoder.style.loss(batch.words))
        return share * terms["total"][0]
