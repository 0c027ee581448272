"""Unfinished training in one safetensors file: weights, optimisers, and progress as JSON."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer

from theory_checks._common.errors import InputError, require
from theory_checks._common.files import atomic_write

CHECKPOINT_FORMAT = "1"
_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass
class TrainingState:
    step: int = 0
    seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)


class Checkpoints:
    """Restores `state` from the file, and keeps the file at most a minute behind it."""

    def __init__(self, path: Path, network: nn.Module, optimisers: list[Optimizer]) -> None:
        self._parts = path, network, optimisers
        self.state, self._saved = restore_checkpoint(*self._parts), time.monotonic()

    def keep(self, *, now: bool) -> None:
        elapsed = time.monotonic() - self._saved
        if now or elapsed > _SECONDS_BETWEEN_CHECKPOINTS:
            self.state.seconds += elapsed
            self._saved += elapsed
            save_checkpoint(*self._parts, self.state)


def save_checkpoint(
    path: Path, network: nn.Module, optimisers: list[Optimizer], state: TrainingState
) -> None:
    tensors = {f"weights/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, entries in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in entries.items()}
    write_tensors(path, tensors, {"format": CHECKPOINT_FORMAT, "state": json.dumps(asdict(state))})


def restore_checkpoint(
    path: Path, network: nn.Module, optimisers: list[Optimizer]
) -> TrainingState:
    """Without a file, the state before the first step."""
    if not path.exists():
        return TrainingState()
    weights, moments = {}, [optimiser.state_dict() for optimiser in optimisers]
    try:
        with safetensors.safe_open(path, "pt") as file:
            stamp = file.metadata()
            for key in file.keys():  # noqa: SIM118 (not a dict)
                owner, *rest = key.split("/")
                if owner == "weights":
                    weights[rest[0]] = file.get_tensor(key)
                else:
                    entries = moments[int(owner)]["state"].setdefault(int(rest[0]), {})
                    entries[rest[1]] = file.get_tensor(key).clone()
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged; delete it to train from the start") from None
    require(
        (stamp or {}).get("format") == CHECKPOINT_FORMAT,
        f"{path} is not a checkpoint of format {CHECKPOINT_FORMAT}, which this release reads",
    )
    network.load_state_dict(weights)
    for optimiser, stored in zip(optimisers, moments, strict=True):
        optimiser.load_state_dict(stored)
    return TrainingState(**json.loads(stamp["state"]))


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    # Copies, since cuDNN keeps an LSTM's weights in one buffer, which safetensors refuses.
    copies = {name: value.to("cpu", copy=True).contiguous() for name, value in tensors.items()}
    with atomic_write(path) as file:
        file.write(safetensors.torch.save(copies, metadata))
