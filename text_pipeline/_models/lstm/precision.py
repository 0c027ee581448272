"""Where bfloat16 is allowed: the LSTMs and the word scores, in training. Never the flows."""

import contextlib
from contextlib import AbstractContextManager
from typing import Any

import torch

from text_pipeline._models.lstm.settings import TextSettings
from theory_checks._common.errors import InputError


def lstm_precision(
    settings: TextSettings, device: torch.device, training: bool
) -> AbstractContextManager[Any]:
    if training and settings.precision == "bfloat16":
        return torch.autocast(device.type, torch.bfloat16)
    return contextlib.nullcontext()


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
