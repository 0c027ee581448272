"""What the text encoder and decoder agree on."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from text_pipeline._data.encoded import END, START
from theory_checks._types import Ints


class Batch(NamedTuple):
    """The encoder reads `words`, [n, m]. The decoder reads `inputs` and predicts `targets`."""

    words: Tensor
    inputs: Tensor
    targets: Tensor


def make_batch(
    sentences: Ints, device: torch.device, span: int = 0, rng: np.random.Generator | None = None
) -> Batch:
    """From [n, length]. With an `rng`, longer sentences give a random `span` of their words."""
    framed = np.pad(sentences, ((0, 0), (1, 1)), constant_values=(START, END))
    count, length = sentences.shape
    if rng is not None and 0 < span < length:
        window = rng.integers(length - span + 1, size=(count, 1)) + np.arange(span + 2)
        framed = np.take_along_axis(framed, window, axis=1)
    tokens = torch.from_numpy(framed).to(device)
    return Batch(tokens[:, 1:-1], tokens[:, :-1], tokens[:, 1:])
