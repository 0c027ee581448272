"""A grid from start to finish."""

import hashlib
import json
from pathlib import Path
from typing import Any

from identify._run_folder import claim_folder
from identify.sweep._grid import Cell, Grid
from identify.sweep._grid_report import OUTPUTS, write_grid_outputs
from identify.sweep._grid_results import GridResults, grid_key
from identify.sweep._jobs import Generators, Task, build_generators, complete
from identify.sweep._names import name_estimators, sorted_seeds
from identify.sweep._store import Store
from identify.sweep._workers import open_workers
from theory_checks._common.errors import InputError, require

MAX_RUNS = 100_000


def run_grid(
    grid: Grid,
    *,
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> GridResults:
    """As `run_sweep`. A later call may add values to an axis, seeds or estimators."""
    (names, own), seeds = name_estimators(grid.estimators), sorted_seeds(grid.seeds)
    runs = len(grid.cells) * len(names) * len(seeds)
    require(runs <= MAX_RUNS, f"{runs:,} runs pass the limit of {MAX_RUNS:,}")
    settings = {"command": "grid", "fixed": grid.fixed, "axes": sorted(grid.vary)}
    growing: dict[str, Any] = {"estimators": names, "seeds": seeds, **grid.vary}
    digest = hashlib.sha256(json.dumps([settings, growing], sort_keys=True).encode()).hexdigest()
    folder = Path("runs", f"grid-{'-'.join(grid.vary)}-{digest[:8]}") if out is None else Path(out)
    # By key, as cells may coincide: every violation is the same at degree 0.
    tasks = {
        key: Task(key, cell.recipe(seed), cell.experiment, cell.guessed_content_dim)
        for name in (*names, None)
        for cell in grid.cells
        for seed in seeds
        for key in [grid_key(cell, seed, name)]
    }
    store = Store(folder)
    with open_workers(device, workers, scheduler) as pool:
        unseen = [cell for cell in grid.cells if not store.has(grid_key(cell, seeds[0]))]
        built = _possible(unseen, seeds[0])
        claim_folder(folder, settings, OUTPUTS, growing)
        complete(list(tasks.values()), built, own, store, pool)
    results = GridResults(grid, names, seeds, folder, {key: store.read(key) for key in tasks})
    write_grid_outputs(results)
    return results


def _possible(cells: list[Cell], seed: int) -> Generators:
    """The first seed shows whether each cell is possible, before the folder is tied to them."""
    built = Generators()
    for cell in cells:
        try:
            built |= build_generators({cell.recipe(seed)} - built.keys())
        except InputError as error:
            place = ", ".join(f"{name} = {value}" for name, value in cell.place.items())
            raise InputError(f"at {place}: {error}") from None
    return built
