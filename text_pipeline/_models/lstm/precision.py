"""Where bfloat16 is allowed: the LSTMs and the word scores, in training. Never the flows."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from text_pipeline._models.lstm.settings import TextSettings
from theory_checks._common.errors import InputError


@contextmanager
def lstm_precision(settings: TextSettings, device: torch.device, training: bool) -> Iterator[None]:
    if not training or settings.precision == "float32":
        yield
        return
    # Autocast runs cuDNN's LSTM in float16 whichever type is asked for (AutocastRNN.cpp), and
    # float16's gradients underflow without a loss scaler. PyTorch's own LSTM obeys the type.
    uses_cudnn = torch.backends.cudnn.enabled
    torch.backends.cudnn.enabled = False
    try:
        with torch.autocast(device.type, torch.bfloat16):
            yield
    finally:
        torch.backends.cudnn.enabled = uses_cudnn


@torch.no_grad()
def check_precision(settings: TextSettings, device: torch.device) -> None:
    """PyTorch's LSTM fails in bfloat16 on hardware that lacks it."""
    with torch.random.fork_rng(devices=[]):
        probe = torch.nn.LSTM(2, 2).to(device)
    try:
        with lstm_precision(settings, device, training=True):
            probe(torch.zeros(1, 1, 2, device=device))
    except RuntimeError:
        raise InputError(f"this {device.type} has no {settings.precision}; use float32") from None
