"""Jobs on dask.distributed. A job carries all that it needs, so workers need no shared disk."""

import sys
import sysconfig
import time
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker

from identify.sweep._workers.base import Job, Lane, Workers, gpu_memory, ignore_progress
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import Progress, say, warn

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 30  # long enough for a worker to be restarted
_SECONDS_BETWEEN_COUNTS = 1
_LOST = "the scheduler was lost; finished runs are kept"
# A stack's data is meant to travel with its job.
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1TB"}


def connect(address: str) -> Client:
    require(address.strip(), "the scheduler's address is empty")  # Dask would start its own
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from None


class Cluster(Workers):
    """`device` is each worker's to resolve. Dask gives a dead worker's jobs to another."""

    def __init__(self, client: Client, device: str, expected: int | None) -> None:
        super().__init__(device)
        if not client.nthreads():
            say("waiting for a worker to join the scheduler")
            client.wait_for_workers(1)
        self._client, self._executor = client, client.get_executor(pure=False)
        self._expected, self._present = expected or 1, len(client.nthreads())
        self._counted = self._last_seen = time.monotonic()

    def lane_for(self, wanted: Lane) -> Lane:
        return "here" if wanted == "here" else "cpu"

    def slots(self, lane: Lane) -> int:
        return 1 if lane == "here" else max(self._expected, self._present)

    def submit(self, lane: Lane, job: Job, progress: Progress) -> Future[Any]:
        if lane == "here":
            return super().submit(lane, job, progress)
        require(self._client.status == "running", _LOST)
        with dask.config.set(_NO_SIZE_WARNING):
            return self._executor.submit(_run, job)

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except KilledWorker:
            raise InputError(
                "one job outlived several workers; they may lack memory, or this package. "
                "Finished runs are kept"
            ) from None
        except CancelledError:
            raise InputError(_LOST) from None

    def poll(self) -> None:
        now = time.monotonic()
        if now - self._counted < _SECONDS_BETWEEN_COUNTS:
            return
        require(self._client.status == "running", _LOST)
        try:
            before, self._present = self._present, len(self._client.nthreads())
        except OSError:
            raise InputError(_LOST) from None
        self._counted = now
        if self._present or before:
            self._last_seen = now
        if before and not self._present:
            warn(f"no Dask worker is left; waiting {_SECONDS_WITHOUT_WORKERS} s for one to join")
        require(
            now - self._last_seen <= _SECONDS_WITHOUT_WORKERS,
            "no Dask worker is left; finished runs are kept, and the same command resumes",
        )

    def device_memory(self) -> int | None:
        return self._client.submit(gpu_memory).result() if self.device == "cuda" else None

    def share_modules(self, names: Iterable[str]) -> None:
        """Send the modules that are one loose file. Packages are the workers' to install."""
        installed = sysconfig.get_path("purelib")
        for name in set(names) - {"__main__"}:
            path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            if path.name == f"{name}.py" and not path.is_relative_to(installed):
                self._client.upload_file(str(path))


def _run(job: Job) -> Any:
    return job(ignore_progress)
