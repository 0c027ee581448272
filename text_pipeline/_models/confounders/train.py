"""From two groups of corpora to a finished run."""

from pathlib import Path
from typing import cast

import torch

from text_pipeline._core.distributed import SINGLE_PROCESS
from text_pipeline._core.model import TrainingJob
from text_pipeline._core.run import Run
from text_pipeline._core.training import run_job
from text_pipeline._data.columns import Columns, as_columns
from text_pipeline._data.corpus import Paths
from text_pipeline._models.confounders import MODEL
from text_pipeline._models.confounders.corpus import Groups, read_groups
from text_pipeline._models.confounders.run import ConfounderRun
from text_pipeline._models.confounders.settings import ConfounderSettings
from theory_checks._common.devices import choose_device


def train_confounders(
    group_a: Paths,
    group_b: Paths,
    out: str | Path,
    settings: ConfounderSettings | None = None,
    *,
    text_column: str | None = None,
    columns: Columns | None = None,
    device: str = "auto",
) -> Run:
    """Learn to move sentences between the styles "a" and "b". The same call resumes.

    Args:
        group_a: two or more files of sentences that share one style and differ in the rest.
        group_b: the same, for the other style.
        out: the run's folder.
        settings: by default, `ConfounderSettings()`.
        text_column: where a table has its sentences; short for `Columns(text=...)`.
        columns: how to read tables. Labels in them are ignored.
        device: "cpu", "cuda" or "auto".

    Returns:
        A run for `transfer(sentences, to="b")`.
    """
    settings, target = settings or ConfounderSettings(), choose_device(device)
    groups = read_groups(group_a, group_b, settings.vocabulary, as_columns(columns, text_column))
    return train_on_groups(groups, Path(out), settings, target)


def train_on_groups(
    groups: Groups,
    folder: Path,
    settings: ConfounderSettings,
    device: torch.device,
    shared_warm_start: Path | None = None,
) -> ConfounderRun:
    """Runs that differ only in their guides may keep the warm start in `shared_warm_start`."""
    names = groups.names
    job = TrainingJob(groups, names, settings, folder, device, SINGLE_PROCESS, shared_warm_start)
    return cast(ConfounderRun, run_job(MODEL, job, domains=()))
