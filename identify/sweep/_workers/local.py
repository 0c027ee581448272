"""Jobs in other processes on this machine. A GPU gets one process, and the others feed it."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from itertools import count as count_up
from typing import Any

import loky

from identify.sweep._workers.base import Job, Lane, Workers
from theory_checks._common.errors import InputError
from theory_checks._common.log import Progress

_MOST_DEFAULT_WORKERS = {"cpu": 4, "cuda": 16}
_PROGRESS_STEP = 0.01
_SECONDS_BETWEEN_LOOKS = 0.5
# loky would take a stack's memory for a leak, and restart its worker with a warning.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}

_reports: Any = None  # in a worker: the queue that takes its progress to the parent


def local_workers(device: str, count: int | None) -> Workers:
    count = count or min(loky.cpu_count(), _MOST_DEFAULT_WORKERS[device])
    return Workers(device) if count == 1 else Processes(device, count)


class Processes(Workers):
    def __init__(self, device: str, count: int) -> None:
        super().__init__(device)
        self._slots = {"here": 1, "cpu": count}
        if device == "cuda":
            self._slots |= {"cpu": count - 1, "device": 1}
        self._reports = loky.backend.get_context().SimpleQueue()
        self._pools: dict[Lane, loky.ProcessPoolExecutor] = {}
        self._listeners: dict[int, Progress] = {}
        self._numbers = count_up()

    def lane_for(self, wanted: Lane) -> Lane:
        return wanted if wanted in self._slots else "cpu"

    def slots(self, lane: Lane) -> int:
        return self._slots[lane]

    def submit(self, lane: Lane, job: Job, progress: Progress) -> Future[Any]:
        if lane == "here":
            return super().submit(lane, job, progress)
        if lane not in self._pools:
            self._pools[lane] = loky.ProcessPoolExecutor(
                self._slots[lane],
                initializer=_start_worker,
                initargs=(os.getpid(), self._reports),
                env=_NO_RESTARTS,
            )
        number = next(self._numbers)
        self._listeners[number] = progress
        future = self._pools[lane].submit(_run_reporting, number, job)
        future.add_done_callback(lambda _: self._listeners.pop(number))
        return future

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise InputError(
                "a worker died: it may lack memory, or an estimator may have crashed it; try "
                "--workers 1. Finished runs are kept"
            ) from error

    def poll(self) -> None:
        while not self._reports.empty():
            number, done = self._reports.get()
            listener = self._listeners.get(number)
            if listener is not None:
                listener(done)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(kill_workers=True)
        self._reports.close()


def _start_worker(parent: int, reports: Any) -> None:
    global _reports
    _reports = reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer

    def exit_with_parent() -> None:
        """A killed sweep must not leave workers that train for nobody."""
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run_reporting(number: int, job: Job) -> Any:
    reported = 0.0

    def report(done: float) -> None:
        nonlocal reported
        if done >= reported + _PROGRESS_STEP:
            reported = done
            _reports.put((number, done))

    return job(report)
