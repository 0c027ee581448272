"""Where bfloat16 is allowed: the LSTMs and the word scores, in training. Never the flows."""

import contextlib
from contextlib import AbstractContextManager
from typing import Any

import torch

from text_pipeline._model.settings import TextSettings


def lstm_precision(
    settings: TextSettings, device: torch.device, training: bool
) -> AbstractContextManager[Any]:
    if training and settings.precision == "bfloat16":
        return torch.autocast(device.type, torch.bfloat16)
    return contextlib.nullcontext()
