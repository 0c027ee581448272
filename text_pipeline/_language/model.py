"""A fitted model of the language, as a sweep uses it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from identify.estimators._protocol import Latents
from text_pipeline._language.network import LanguageMatte, Words
from theory_checks._common.devices import one_thread
from theory_checks._types import Floats, Ints

_NUDGE = 0.15  # of a latent's spread; words change in steps, which a true derivative would miss


class Chart(NamedTuple):
    """The reported latents y stand for the network's z = centre + y @ directions."""

    centre: Tensor
    directions: Tensor

    def read(self, z: Tensor) -> Tensor:
        return (z - self.centre) @ torch.linalg.pinv(self.directions)

    def place(self, y: Tensor) -> Tensor:
        return self.centre + y @ self.directions


@dataclass(frozen=True, eq=False)
class LanguageModel:
    network: LanguageMatte
    words: Words
    chart: Chart
    content_dim: int
    steps: int

    def encode(self, x: Floats, u: Ints) -> Latents:
        with torch.no_grad(), one_thread():
            y = self.chart.read(posterior_means(self.network, self.words.indices(x)))
        return Latents(*np.hsplit(y.double().numpy(), [self.content_dim]))

    def write(self, c: Floats, s: Floats) -> Floats:
        """The likeliest word at each position."""
        with torch.no_grad(), one_thread():
            return self.words.known[self.network.decoder(self._placed(c, s)).argmax(dim=2).numpy()]

    def jacobian(self, c: Floats, s: Floats) -> Floats:
        """How fast each position's distribution of words changes with each latent."""
        with one_thread():
            slopes = root_slopes(self.network, self._placed(c, s), self.chart.directions)
        return slopes.norm(dim=2).double().numpy()

    def _placed(self, c: Floats, s: Floats) -> Tensor:
        return self.chart.place(torch.from_numpy(np.hstack([c, s])).float())


@torch.no_grad()
def posterior_means(network: LanguageMatte, sentences: Tensor) -> Tensor:
    """As the decoder gets them: [n, d_z]."""
    return network.decoder_input(*network.encode(sentences))[0]


@torch.no_grad()
def root_slopes(network: LanguageMatte, z: Tensor, directions: Tensor) -> Tensor:
    """The slopes of 2√p(word), [n, positions, words, directions].

    Their products, summed over the words, are each position's Fisher matrix.
    """

    def roots(points: Tensor) -> Tensor:
        return (network.decoder(points) / 2).exp()

    changes = [roots(z + _NUDGE * one) - roots(z - _NUDGE * one) for one in directions]
    return torch.stack(changes, dim=3) / _NUDGE
