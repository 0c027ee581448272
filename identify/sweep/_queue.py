"""Tasks in order of priority. Each starts when its lane has room, and may add further tasks."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from identify.sweep._workers.base import Job, Lane, Workers, run_alone
from theory_checks._common.log import Progress

_SECONDS_BETWEEN_POLLS = 0.25


@dataclass(eq=False)
class Task:
    """`then` gets the job's result, in this process. `weight` is its part in the progress."""

    priority: tuple[int, ...]
    lane: Lane
    job: Job
    then: Callable[[Any], None]
    weight: float
    may_use_threads: bool = False
    done: float = field(default=0.0, init=False)
    number: int = field(default_factory=count().__next__, init=False)

    def __lt__(self, other: "Task") -> bool:
        return (self.priority, self.number) < (other.priority, other.number)


class Queue:
    """`progress` is called with the sum of the weights that are done."""

    def __init__(self, workers: Workers, progress: Progress) -> None:
        self._workers, self._progress = workers, progress
        self._ready: dict[Lane, list[Task]] = defaultdict(list)
        self._running: dict[Future[Any], Task] = {}
        self._weight_done = 0.0

    def add(self, task: Task) -> None:
        task.lane = self._workers.lane_for(task.lane)
        heapq.heappush(self._ready[task.lane], task)

    def is_waiting(self, priority: tuple[int, ...]) -> bool:
        """Whether a task of this priority has yet to start."""
        return any(task.priority == priority for tasks in self._ready.values() for task in tasks)

    def run(self) -> None:
        while self._running or any(self._ready.values()):
            for lane in ("device", "cpu", "here"):  # last, as it keeps this process busy
                self._fill(lane)
            finished, _ = wait(self._running, _SECONDS_BETWEEN_POLLS, FIRST_COMPLETED)
            for future in finished:
                task = self._running.pop(future)
                task.then(self._workers.result(future))
                self._advance(task, 1.0)
            self._workers.poll()
            self._progress(self._weight_done)

    def _fill(self, lane: Lane) -> None:
        ready = self._ready[lane]
        busy = sum(task.lane == lane for task in self._running.values())
        while ready and busy < self._workers.slots(lane):
            task = heapq.heappop(ready)
            job = task.job if task.may_use_threads else partial(run_alone, task.job)
            self._running[self._workers.submit(lane, job, partial(self._advance, task))] = task
            busy += 1

    def _advance(self, task: Task, done: float) -> None:
        self._weight_done += task.weight * (done - task.done)
        task.done = done
        self._progress(self._weight_done)
