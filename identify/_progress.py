"""Progress of long work, as occasional lines that also read well in a log."""

import time
from collections.abc import Callable

from theory_checks._plumbing.command import say

Progress = Callable[[float], None]  # called with the share of the work that is done

_SECONDS_BETWEEN_LINES = 10


def progress_lines(label: str) -> Progress:
    last = time.monotonic()

    def report(done: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(f"  {label}: {done:.0%}")

    return report


def part_of(progress: Progress | None, start: float, end: float) -> Progress | None:
    """Progress for a stage that takes the whole from `start` to `end`."""
    return progress and (lambda done: progress(start + done * (end - start)))
