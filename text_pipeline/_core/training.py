"""From data to a finished run, for any model: the folder, the model's own training, its styles."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from text_pipeline._core import run_folder
from text_pipeline._core.checkpoint import TrainingState
from text_pipeline._core.distributed import SINGLE_PROCESS, ProcessGroup
from text_pipeline._core.labelled_styles import LabelledStyle, check_labels, labelled_styles
from text_pipeline._core.model import ModelSpec, Trained, TrainingJob
from text_pipeline._core.run import Run
from text_pipeline._core.run_folder import FEATURES, RUN_FORMAT, WEIGHTS, Description
from text_pipeline._core.tensor_files import write_tensors
from text_pipeline._core.trainer import Diverged
from text_pipeline._data.corpus import Domain
from theory_checks._common import folders
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import warn
from theory_checks._common.options import to_stored, validate_options

_REVISION = "model revision"  # a key of the provenance


def train_model(
    spec: ModelSpec, domains: Sequence[Domain], folder: Path, settings: Any, device: torch.device
) -> Run:
    """Train in this process, or go on from where an earlier call stopped."""
    return run_job(spec, make_job(spec, domains, folder, settings, device), domains)


def make_job(
    spec: ModelSpec,
    domains: Sequence[Domain],
    folder: Path,
    settings: Any,
    device: torch.device,
    processes: ProcessGroup = SINGLE_PROCESS,
) -> TrainingJob:
    require(
        isinstance(settings, spec.Settings),
        f"{spec.name} takes {spec.Settings.__name__}, not {type(settings).__name__}",
    )
    validate_options(settings)
    require(
        processes.size == 1 or spec.is_distributed,
        f"{spec.name} trains in one process; start it without torchrun",
    )
    require(folder.is_dir() or not folder.exists(), f"{folder} is a file, not a folder")
    spec._check_device(settings, device)
    corpus, names = spec.read_corpus(domains, settings), [domain.name for domain in domains]
    return TrainingJob(corpus, names, settings, folder, device, processes)


def run_job(spec: ModelSpec, job: TrainingJob, domains: Sequence[Domain]) -> Run:
    """The leader's work. Labels in `domains` give the run its first styles, after training."""
    styles = labelled_styles(domains)
    with ExitStack() as claim:
        finished = job.processes.lead(lambda: _claim(spec, job, claim))
        if not finished:
            _save(spec, job, _train(spec, job))
        job.checkpoint.unlink(missing_ok=True)
        if FEATURES in spec.outputs:
            shutil.rmtree(job.folder / FEATURES, ignore_errors=True)
        check_labels(job.folder, styles)
        run = Run(job.folder, device=job.device.type, model=spec)
        run._add_labelled_styles(styles)
    _warn_of_missing_styles(run, styles)
    for warning in run.warnings:
        warn(warning)
    return run


def assist_job(spec: ModelSpec, job: TrainingJob) -> None:
    """The work of every other process, under the leader's lock."""
    finished = job.processes.lead(lambda: False)  # only the leader's function is called
    require(
        (job.folder / folders.DESCRIPTION).exists(),
        f"{job.folder} must be on a disk that all nodes share",
    )
    if not finished:
        spec.train(job)


def _warn_of_missing_styles(run: Run, styles: Mapping[str, LabelledStyle]) -> None:
    missing = [name for name in styles if name not in run.styles]
    if missing and any(style.exemplars for style in styles.values()):
        warn(
            f"there is no style {' or '.join(missing)}, as no domain's validation sentences have "
            "both labels; give a validation file that has, or use the style command"
        )


def _claim(spec: ModelSpec, job: TrainingJob, claim: ExitStack) -> bool:
    """Hold the folder until `claim` is closed, and tell whether its run is finished."""
    settings, provenance = spec.identify(job)
    if not (job.folder / folders.DESCRIPTION).exists():
        # A run has the revision that began it, whichever release finishes it.
        provenance = {**provenance, **spec._when_begun, _REVISION: spec.current_revision}
    claim.enter_context(
        run_folder.claim_run(job.folder, settings, provenance, spec.outputs, spec.reusable)
    )
    return run_folder.is_finished(job.folder)


def _train(spec: ModelSpec, job: TrainingJob) -> Trained:
    try:
        trained = spec.train(job)
    except Diverged:
        if FEATURES in spec.outputs and FEATURES not in spec.reusable:
            shutil.rmtree(job.folder / FEATURES, ignore_errors=True)
        raise
    if not isinstance(trained, Trained):
        raise InputError(f"{spec.name}'s train must return Trained, not {type(trained).__name__}")
    return trained


def _save(spec: ModelSpec, job: TrainingJob, trained: Trained) -> None:
    provenance = (folders.read_description(job.folder) or {})["provenance"]
    hardware = {"device": job.device.type, "threads": torch.get_num_threads()}
    description = Description(
        kind=spec.name,
        revision=provenance.pop(_REVISION, 1),
        provenance=provenance,
        settings=to_stored(job.settings),
        domains=job.domains,
        training=(trained.state or TrainingState()).summary() | hardware,
        extras=dict(trained.extras),
    )
    write_tensors(job.folder / WEIGHTS, trained.weights, {"format": str(RUN_FORMAT)})
    run_folder.write_description(job.folder, description)
