"""What the queue asks of workers. The base class has none, so all runs in this process."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, Literal

import torch

from theory_checks._common.devices import one_thread
from theory_checks._common.log import Progress

# Where a job runs: in this process, on a worker's CPU, or on the worker that has the device.
Lane = Literal["here", "cpu", "device"]
Job = Callable[[Progress], Any]

_ONE_JOB = threading.Lock()


class Workers:
    def __init__(self, device: str) -> None:
        self.device = device

    def lane_for(self, wanted: Lane) -> Lane:
        """The lane in which a job that wants this one runs."""
        return "here"

    def slots(self, lane: Lane) -> int:
        """How many jobs a lane runs at once."""
        return 1

    def submit(self, lane: Lane, job: Job, progress: Progress) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(job(progress))
        return future

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def poll(self) -> None:
        """Pass on the jobs' progress, and raise if they can no longer finish."""

    def device_memory(self) -> int | None:
        """In bytes, if stacks are to train on a GPU."""
        return gpu_memory() if self.device == "cuda" else None

    def share_modules(self, names: Iterable[str]) -> None:
        """Let the workers import the user's modules."""

    def close(self) -> None:
        """Stop whatever still runs."""


def gpu_memory() -> int:
    return torch.cuda.get_device_properties(0).total_memory


def run_alone(job: Job, progress: Progress) -> Any:
    """On one thread. The number of threads belongs to the process, so its jobs take turns."""
    with _ONE_JOB, one_thread():
        return job(progress)


def ignore_progress(done: float) -> None:
    pass
