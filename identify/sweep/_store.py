"""Finished work, one JSON file for each piece, so that a sweep resumes where it stopped."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from identify.sweep._experiment import Case
from theory_checks._common.errors import require
from theory_checks._common.files import read_json, write_json

RECORD_FORMAT = 1
Record = dict[str, Any]


class Stored(Protocol):
    """Names a record: an estimator's run or, without an estimator, what theory says."""

    @property
    def estimator(self) -> str | None: ...

    @property
    def file_name(self) -> str: ...

    @property
    def stamp(self) -> Record: ...


class Key(NamedTuple):
    case: Case
    estimator: str | None = None

    @property
    def file_name(self) -> str:
        violation, seed = self.case
        return f"{violation.violate}-{violation.degree:g}-seed{seed}-{owner(self.estimator)}.json"

    @property
    def stamp(self) -> Record:
        return {"seed": self.case.seed, **vars(self.case.violation)}


def owner(estimator: str | None) -> str:
    """A user's name for an estimator need not be a valid file name."""
    return "theory" if estimator is None else hashlib.sha256(estimator.encode()).hexdigest()[:12]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, key: Stored) -> bool:
        return self._path(key).exists()

    def is_finished(self, key: Stored) -> bool:
        """An estimator that raised an exception is tried again, since its author may fix it."""
        return self.has(key) and self.read(key).get("status") != "failed"

    def read(self, key: Stored) -> Record:
        record = read_json(self._path(key))
        require(
            record.get("format") == RECORD_FORMAT,
            f"{self._path(key)} is not a record of format {RECORD_FORMAT}; delete it to repeat it",
        )
        return record

    def write(self, key: Stored, record: Record) -> None:
        stamp = {"format": RECORD_FORMAT, "estimator": key.estimator, **key.stamp}
        write_json(self._path(key), stamp | record)

    def _path(self, key: Stored) -> Path:
        return self.folder / "records" / key.file_name
