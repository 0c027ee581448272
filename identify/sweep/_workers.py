"""Where jobs run: on this machine's processes, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed

from theory_checks._common.devices import check_device_name, choose_device, one_thread
from theory_checks._common.errors import require

T = TypeVar("T")
_MAX_DEFAULT_WORKERS = 4
_ONE_JOB = threading.Lock()


class Workers(Protocol):
    count: int
    device: str

    def run(self, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
        """Each job's result, once, as it finishes."""


@contextmanager
def open_workers(device: str, count: int | None, scheduler: str | None) -> Iterator[Workers]:
    require(count is None or count >= 1, f"workers must be at least 1, not {count}")
    if scheduler is None:
        yield _Local(choose_device(device).type, count)
        return
    check_device_name(device)
    require(
        find_spec("distributed"),
        "a scheduler needs the cluster extra: in the repository, run pip install '.[cluster]'",
    )
    from identify.sweep._cluster import Cluster, connect

    with connect(scheduler) as client:
        yield Cluster(client, device, count)


def run_alone(job: Callable[[], T]) -> T:
    """The number of threads belongs to the process, so its jobs take turns."""
    with _ONE_JOB, one_thread():
        return job()


class _Local:
    def __init__(self, device: str, count: int | None) -> None:
        self.device = device
        self.count = count or (1 if device == "cuda" else min(cpu_count(), _MAX_DEFAULT_WORKERS))

    def run(self, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
        parallel = Parallel(
            n_jobs=max(1, min(self.count, len(jobs))),
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
            initializer=_exit_with,
            initargs=(os.getpid(),),
        )
        return parallel(delayed(run_alone)(job) for job in jobs)


def _exit_with(parent: int) -> None:
    """A killed sweep must not leave workers that train for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
