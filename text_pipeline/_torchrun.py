"""The `train` command in the several processes that torchrun starts."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import torch
from torch import distributed

from text_pipeline._core.distributed import Team
from text_pipeline._core.run import Run
from text_pipeline._data.corpus import Paths, find_domains
from text_pipeline._models.lstm.corpus import read_corpus
from text_pipeline._models.lstm.precision import check_precision
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.train import train_on
from text_pipeline._models.matte_edit.corpus import read_edit_corpus
from text_pipeline._models.matte_edit.settings import EditSettings
from text_pipeline._models.matte_edit.train import read_together, train_edit
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import require


def train_together(
    data: Paths,
    out: Path,
    settings: EditSettings | TextSettings,
    *,
    text_column: str | None,
    device: str,
) -> Run | None:
    """As `train`, with the same result. Only the leader gets the run."""
    target, domains = choose_device(device), list(find_domains(data, text_column).values())
    with _joined(target) as team:
        if isinstance(settings, TextSettings):
            check_precision(settings, target)
            train_on(read_corpus(domains, settings), domains, out, settings, target, team)
            return None if team.rank else Run(out, device=device)
        corpus = read_edit_corpus(domains, settings.sample)
        read_together(corpus, out, settings, target, team)
    return None if team.rank else train_edit(corpus, domains, out, settings, target)


@contextmanager
def _joined(device: torch.device) -> Iterator[Team]:
    if device.type == "cuda":
        gpu, gpus = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        require(gpu < gpus, f"each process needs a GPU of its own, and this machine has {gpus}")
        torch.cuda.set_device(gpu)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    team = Team(distributed.get_rank(), distributed.get_world_size())
    try:
        with redirect_stderr(io.StringIO() if team.rank else sys.stderr):
            yield team
    finally:
        distributed.destroy_process_group()
