"""The `train` command in the several processes that torchrun starts."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from text_pipeline._core.distributed import ProcessGroup
from text_pipeline._core.model import ModelSpec
from text_pipeline._core.run import Run
from text_pipeline._core.training import assist_job, make_job, run_job
from text_pipeline._data.corpus import Domain
from theory_checks._common.errors import require


def train_together(
    spec: ModelSpec, domains: Sequence[Domain], folder: Path, settings: Any, device: torch.device
) -> Run | None:
    """As `train_model`, with the same result. Only the leader gets the run."""
    with _joined(device) as processes:
        job = make_job(spec, domains, folder, settings, device, processes)
        if processes.is_leader:
            return run_job(spec, job, domains)
        assist_job(spec, job)
        return None


@contextmanager
def _joined(device: torch.device) -> Iterator[ProcessGroup]:
    if device.type == "cuda":
        gpu, gpus = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        require(gpu < gpus, f"each process needs a GPU of its own, and this machine has {gpus}")
        torch.cuda.set_device(gpu)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    processes = ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    try:
        with redirect_stderr(sys.stderr if processes.is_leader else io.StringIO()):
            yield processes
    finally:
        distributed.destroy_process_group()
