"""A finished grid, as rows and as a summary table."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from identify.sweep._grid import Cell, Grid
from identify.sweep._results import SUMMARY_SCORES, aligned, flags, run_row, spread
from identify.sweep._store import Record, owner


class GridKey(NamedTuple):
    settings: str  # of the cell, as JSON
    seed: int
    estimator: str | None

    @property
    def file_name(self) -> str:
        cell = hashlib.sha256(self.settings.encode()).hexdigest()[:16]
        return f"{cell}-seed{self.seed}-{owner(self.estimator)}.json"

    @property
    def stamp(self) -> Record:
        return {"seed": self.seed, "settings": json.loads(self.settings)}


def grid_key(cell: Cell, seed: int, estimator: str | None = None) -> GridKey:
    return GridKey(json.dumps(cell.identity(), sort_keys=True), seed, estimator)


@dataclass(frozen=True, eq=False)
class GridResults:
    """`rows` are those of results.csv, with None for an empty cell. `str()` is the summary."""

    grid: Grid
    estimators: list[str]
    seeds: list[int]
    folder: Path
    _records: dict[GridKey, Record] = field(repr=False)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            cell.place | run_row(name, run, theory)
            for cell in self.grid.cells
            for name in self.estimators
            for run, theory in zip(records(self, cell, name), records(self, cell), strict=True)
        ]

    def __str__(self) -> str:
        return aligned(summary(self), len(self.seeds))


def records(results: GridResults, cell: Cell, estimator: str | None = None) -> list[Record]:
    """An estimator's runs in one cell, or else the theory records; one for each seed."""
    return [results._records[grid_key(cell, seed, estimator)] for seed in results.seeds]


def guarantees(results: GridResults, cell: Cell) -> dict[str, bool]:
    """What holds for the generators of every seed."""
    theory = records(results, cell)
    return {
        "assumptions": all(one["assumptions_hold"] for one in theory),
        "content": all(one["content_certificate"]["holds"] for one in theory),
        "style": all(one["style_certificate"]["holds"] for one in theory),
    }


def summary(results: GridResults) -> list[list[str]]:
    headings = ["assumptions", "certified", "estimator", *SUMMARY_SCORES.values(), "flags"]
    table = [[*results.grid.vary, *headings]]
    for cell in results.grid.cells:
        found = guarantees(results, cell)
        certified = "both" if found["style"] else "content" if found["content"] else "-"
        place = [*map(str, cell.place.values()), "hold" if found["assumptions"] else "broken"]
        for name in results.estimators:
            runs = records(results, cell, name)
            scores = (spread(runs, score) for score in SUMMARY_SCORES)
            table.append([*place, certified, name, *scores, flags(runs)])
    return table
