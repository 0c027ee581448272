"""Finished work, one JSON file for each piece, so that a sweep resumes where it stopped."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from identify.sweep._experiment import Case
from theory_checks._plumbing.errors import require
from theory_checks._plumbing.files import read_json, write_json

RECORD_FORMAT = 1
Record = dict[str, Any]


class Key(NamedTuple):
    """An estimator's run on a case; without an estimator, what theory says about that case."""

    case: Case
    estimator: str | None = None


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "records"

    def is_finished(self, key: Key) -> bool:
        """An estimator that raised an exception is tried again, since its author may fix it."""
        return self._path(key).exists() and self.read(key).get("status") != "failed"

    def read(self, key: Key) -> Record:
        record = read_json(self._path(key))
        require(
            record.get("format") == RECORD_FORMAT,
            f"{self._path(key)} is not a record of format {RECORD_FORMAT}; delete it to repeat it",
        )
        return record

    def write(self, key: Key, record: Record) -> None:
        stamp = {"format": RECORD_FORMAT, "estimator": key.estimator, "seed": key.case.seed}
        write_json(self._path(key), stamp | vars(key.case.violation) | record)

    def _path(self, key: Key) -> Path:
        (violation, seed), name = key
        # A user's name for an estimator need not be a valid file name.
        owner = "theory" if name is None else hashlib.sha256(name.encode()).hexdigest()[:12]
        return self._folder / f"{violation.violate}-{violation.degree:g}-seed{seed}-{owner}.json"
