"""How a pretrained VAE writes a sentence into z, and how its decoder reads z.

The pooled code is a mean of states, which holds no word order and few words, and the decoder gets
the same bias at every position. The code by word multiplies each word by its place's key, so that
the same key gets the word back out of the sum.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

STYLE_DIM, POOLED_DIM, BY_WORD_DIM = 16, 64, 256
_FIRST_LOG_STD, _LOG_STD_DAMPING = -2, 10  # the posterior starts narrow
_WORD_SCALE = 0.3  # a dozen words then add up to about 1


class States(NamedTuple):
    """An encoder's view of a batch. Each leads with [sentences, pieces]."""

    first: Tensor
    last: Tensor
    filled: Tensor
    places: Tensor  # of each piece's word in its sentence, from 1; 0 for marks and padding


class PooledWriter(nn.Sequential):
    def __init__(self, width: int, dim: int) -> None:
        super().__init__(nn.BatchNorm1d(width, affine=False), nn.Linear(width, 2 * dim))

    def forward(self, states: States) -> tuple[Tensor, Tensor]:
        total = (states.last * states.filled[..., None]).sum(dim=1)
        pooled = total / states.filled.sum(dim=1, keepdim=True)
        mean, log_std = super().forward(pooled).chunk(2, dim=1)
        return mean, log_std / _LOG_STD_DAMPING + _FIRST_LOG_STD


class PooledReader(nn.Linear):
    def __init__(self, width: int) -> None:
        super().__init__(POOLED_DIM + STYLE_DIM, width)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, z: Tensor, places: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(z)[:, None]


class WordWriter(nn.Module):
    """c is by word, and s is pooled."""

    def __init__(self, width: int, places: int) -> None:
        super().__init__()
        self.words = nn.Sequential(
            nn.BatchNorm1d(2 * width, affine=False), nn.Linear(2 * width, BY_WORD_DIM)
        )
        self.keys = _keys(places)
        self.end = nn.Parameter(torch.randn(BY_WORD_DIM))  # without it, the decoder runs on
        self.log_std = nn.Parameter(torch.full((BY_WORD_DIM,), float(_FIRST_LOG_STD)))
        self.style = PooledWriter(width, STYLE_DIM)

    def forward(self, states: States) -> tuple[Tensor, Tensor]:
        is_word = states.places > 0
        bound = states.last.new_zeros(*is_word.shape, BY_WORD_DIM)
        features = torch.cat([states.first, states.last], dim=2)[is_word]
        bound[is_word] = self.words(features) * self.keys(states.places[is_word])
        end = self.end * self.keys(states.places.amax(dim=1) + 1)
        c = _WORD_SCALE * (bound.sum(dim=1) + end)
        s, s_log_std = self.style(states)
        return torch.cat([c, s], dim=1), torch.cat([self.log_std.expand_as(c), s_log_std], dim=1)


class WordReader(nn.Module):
    """After a piece come more pieces of its word or the next word, so it reads both."""

    def __init__(self, width: int, places: int) -> None:
        super().__init__()
        self.keys = _keys(places)
        self.layer = nn.Linear(2 * BY_WORD_DIM + STYLE_DIM, width)
        nn.init.zeros_(self.layer.weight)
        nn.init.zeros_(self.layer.bias)

    def forward(self, z: Tensor, places: Tensor) -> Tensor:
        c, s = z[:, None].expand(-1, places.shape[1], -1).split([BY_WORD_DIM, STYLE_DIM], dim=2)
        return self.layer(torch.cat([c * self.keys(places), c * self.keys(places + 1), s], dim=2))


def _keys(places: int) -> nn.Embedding:
    """The writer and the reader start from the same signs."""
    bits = torch.randint(2, (places, BY_WORD_DIM), generator=torch.Generator().manual_seed(0))
    return nn.Embedding.from_pretrained(2.0 * bits - 1, freeze=False)
