"""Missing work, cut into jobs and run on worker processes of one thread each."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from joblib import Parallel, delayed

from generators._generator import Generator
from identify._devices import one_thread
from identify.estimators._settings import ESTIMATORS
from identify.sweep._experiment import Case, Experiment
from identify.sweep._runs import run_stack
from identify.sweep._store import Key, Record
from identify.sweep._theory import theory_record

_LARGEST_STACK = {"cpu": 16, "cuda": 256}
_VALUES_IN_A_STACK = {"cpu": 20_000_000, "cuda": 200_000_000}


@dataclass(frozen=True)
class Job:
    keys: list[Key]
    work: Callable[[], list[Record]]

    def __call__(self) -> list[tuple[Key, Record]]:
        with one_thread():
            return list(zip(self.keys, self.work(), strict=True))


def plan_jobs(
    missing: Sequence[Key],
    generators: dict[Case, Generator],
    experiment: Experiment,
    device: torch.device,
    workers: int,
) -> list[Job]:
    """Stacks of each built-in estimator, then the short theory jobs, which fill the gaps."""
    names = [name for name in ESTIMATORS if any(key.estimator == name for key in missing)]
    values = experiment.samples * experiment.generator.observed_dim
    largest = max(1, min(_LARGEST_STACK[device.type], _VALUES_IN_A_STACK[device.type] // values))
    jobs = []
    for name in names:
        keys = [key for key in missing if key.estimator == name]
        stacks = min(len(keys), max(math.ceil(len(keys) / largest), workers // len(names)))
        for stack in (keys[start::stacks] for start in range(stacks)):
            members = [generators[key.case] for key in stack]
            jobs.append(Job(stack, partial(run_stack, name, members, experiment, device)))
    for key in missing:
        if key.estimator is None:
            jobs.append(Job([key], partial(_theory, generators[key.case], experiment)))
    return jobs


def run_jobs(jobs: Sequence[Job], workers: int) -> Iterator[list[tuple[Key, Record]]]:
    """Each job's records, as it finishes."""
    parallel = Parallel(
        n_jobs=max(1, min(workers, len(jobs))),
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_exit_with,
        initargs=(os.getpid(),),
    )
    return parallel(delayed(job)() for job in jobs)


def _theory(generator: Generator, experiment: Experiment) -> list[Record]:
    return [theory_record(generator, experiment)]


def _exit_with(parent: int) -> None:
    """A killed sweep must not leave workers that train for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
