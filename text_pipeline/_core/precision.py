"""float32 that is float32 on a GPU too."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch.backends.cudnn.rnn


@contextmanager
def without_tf32() -> Iterator[None]:
    """By default, cuDNN rounds an LSTM's float32 products to TF32's 10 bits.

    It reads the setting in the backward pass too, so this must enclose both passes.
    """
    recurrent = torch.backends.cudnn.rnn
    before = recurrent.fp32_precision  # type: ignore[attr-defined]
    recurrent.fp32_precision = "ieee"  # type: ignore[attr-defined]
    try:
        yield
    finally:
        recurrent.fp32_precision = before  # type: ignore[attr-defined]
