"""The one driver of sweeps and grids: find what a folder lacks, do it, and write the outputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from identify.estimators._lookup import EstimatorChoice, Method, Variant, find_methods
from identify.estimators._settings import meaning_of_auto, with_auto_as, without_optimiser
from identify.score._lookup import NamedScore, ScoreChoice, find_scores, headings
from identify.sweep._cell import Cell
from identify.sweep._jobs import Evaluation
from identify.sweep._results import OTHER_COLUMNS, CellResults, Results, cells_of
from identify.sweep._schedule import Schedule, build_first_generators
from identify.sweep._seeds import seed_list
from identify.sweep._sources import digest
from identify.sweep._stacks import Draw
from identify.sweep._store import Key, Store
from identify.sweep._workers.base import Workers
from theory_checks._common.errors import require
from theory_checks._common.folders import claim_folder
from theory_checks._common.log import say, warn
from theory_checks._common.registry import is_import_path

MAX_RUNS = 100_000
OUTPUTS = (
    *("results.csv", "timing.csv", "superseded.csv", "table.tex", "table.md", "report.html"),
    *("scores.p[nd][gf]", "supports-*.p[nd][gf]", "records"),
)
R = TypeVar("R", bound=Results)


@dataclass(frozen=True)
class Request:
    """What is to be run in every cell."""

    methods: list[Method]
    seeds: list[int]
    scores: list[NamedScore]
    baseline: str | None

    @classmethod
    def of(
        cls,
        estimators: Sequence[EstimatorChoice],
        seeds: Sequence[int] | int,
        scores: Sequence[ScoreChoice],
        baseline: str | None,
    ) -> "Request":
        methods = find_methods(estimators)
        names = [method.name for method in methods]
        if baseline is not None and baseline in estimators:  # given as its import path
            baseline = names[list(estimators).index(baseline)]
        require(
            baseline is None or baseline in names,
            f"the baseline {baseline!r} is none of the estimators {', '.join(names)}",
        )
        return cls(methods, seed_list(seeds), find_scores(scores), baseline)

    @property
    def names(self) -> list[str]:
        return [method.name for method in self.methods]


def run_cells(
    results_class: type[R],
    design: Any,
    cells: Sequence[Cell],
    request: Request,
    folder: Path,
    settings: Mapping[str, Any],
    axes: Mapping[str, Sequence[Any]],
    workers: Workers,
) -> R:
    """`settings` are what the folder is tied to, and `axes` are lists that may grow."""
    total = len(cells) * len(request.methods) * len(request.seeds)
    require(total <= MAX_RUNS, f"{total:,} runs pass the limit of {MAX_RUNS:,}")
    for key in headings(request.scores):
        require(key not in {*OTHER_COLUMNS, *axes}, f"a score cannot be called {key}")
    auto = meaning_of_auto(folder)
    cells = [replace(cell, training=with_auto_as(auto, cell.training)) for cell in cells]
    plan = _Plan(cells, request, Store(folder))
    workers.share_modules(_own_modules(cells, request))
    first = request.seeds[0]
    unseen = [cell for cell in plan.cells if not plan.store.has(Key(cell, first))]
    built = build_first_generators(unseen, first, workers)
    asked = [score.name for score in request.scores if not score.is_built_in]
    growing: dict[str, Sequence[Any]] = {"estimators": request.names, "seeds": request.seeds}
    growing |= {"scores": asked, **axes}
    with claim_folder(folder, settings, OUTPUTS, growing, provenance={"auto": auto}):
        draws = plan.missing()
        _announce(plan, draws, workers, auto)
        if draws:
            schedule = Schedule(workers, request.scores, built, plan.keep)
            schedule.complete(draws, request.methods, "sweep")
        found = [plan.results_of(cell) for cell in plan.cells]
        results = results_class(design, request.names, request.seeds, folder, found, request.scores)

        from identify.sweep._report import write_outputs  # spares the workers Matplotlib

        write_outputs(results, request.baseline, dict(plan.store.other_runs(plan.run_keys())))
    _warn_of_faults(results, asked)
    return results


class _Plan:
    """Each cell's records, under the keys of the methods as they are now."""

    def __init__(self, cells: list[Cell], request: Request, store: Store) -> None:
        self.cells, self.request, self.store = cells, request, store
        self._variant = cache(Method.variant)

    def key(self, cell: Cell, seed: int, method: Method) -> Key:
        variant: Variant = self._variant(method, cell.training)
        return Key(cell, seed, method.name, variant)

    def run_keys(self) -> Iterator[Key]:
        for cell in self.cells:
            for seed in self.request.seeds:
                yield from (self.key(cell, seed, method) for method in self.request.methods)

    def missing(self) -> list[Draw]:
        draws, seen = [], set()

        def is_missing(key: Key) -> bool:
            """Only the first time, since cells may coincide."""
            if key.file_name in seen:
                return False
            seen.add(key.file_name)
            if key.estimator is None:
                return not self.store.has(key)
            return not self.store.is_finished(key, self.request.scores)

        for cell in self.cells:
            for seed in self.request.seeds:
                methods = [m for m in self.request.methods if is_missing(self.key(cell, seed, m))]
                lacks_theory = is_missing(Key(cell, seed))
                if methods or lacks_theory:
                    draws.append(Draw(cell, seed, methods, lacks_theory))
        return draws

    def keep(self, draw: Draw, evaluation: Evaluation) -> None:
        if evaluation.theory is not None:
            self.store.write(Key(draw.cell, draw.seed), evaluation.theory)
        for method in draw.methods:
            if method.name in evaluation.runs:
                key = self.key(draw.cell, draw.seed, method)
                self.store.write(key, evaluation.runs[method.name])

    def results_of(self, cell: Cell) -> CellResults:
        seeds, runs, method_ids = self.request.seeds, {}, {}
        for method in self.request.methods:
            runs[method.name] = [self.store.run(self.key(cell, seed, method)) for seed in seeds]
            training = without_optimiser(cell.training) if method.takes("training") else None
            identity = method.name, self._variant(method, cell.training), training
            method_ids[method.name] = digest(identity, 12)
        theories = [self.store.theory(Key(cell, seed)) for seed in seeds]
        return CellResults(cell, theories, runs, method_ids)


def _own_modules(cells: Sequence[Cell], request: Request) -> set[str]:
    paths = [method.source for method in request.methods if isinstance(method.source, str)]
    paths += [str(cell.source.identity().get("family")) for cell in cells]
    modules = {path.partition(":")[0] for path in paths if is_import_path(path)}
    modules |= {one.source.__module__ for one in request.methods if isinstance(one.source, type)}
    return modules | {one.score.__module__ for one in request.scores if not one.is_built_in}


def _announce(plan: _Plan, draws: Sequence[Draw], workers: Workers, auto: str) -> None:
    total = len({key.file_name for key in plan.run_keys()})
    done = total - sum(len(draw.methods) for draw in draws)
    folder = plan.store.folder
    say(f"{total} runs in {folder}, {done} of them already finished; device {workers.device}")
    if auto == "adam" and any(method.is_built_in for method in plan.request.methods):
        say("this folder was begun with Adam (revision 1), and keeps it unless --optimiser is set")
    if workers.slots(workers.lane_for("cpu")) > 1:
        for method in plan.request.methods:
            if not method.is_portable:
                say(f"{method.name} is an object, so it runs here; give its class to use workers")


def _warn_of_faults(results: Results, asked: Sequence[str]) -> None:
    for name in results.estimators:
        runs = [run for found in cells_of(results) for run in found.runs[name]]
        failed = [run["note"] for run in runs if run["status"] == "failed"]
        if failed:
            warn(f"{name} failed in {len(failed)} of {len(runs)} runs, first with {failed[0]}")
        scored = [run for run in runs if run["scores"]]
        lacking = [run["note"] for run in scored if not run["scored_by"].keys() >= set(asked)]
        if lacking:
            warn(f"{len(lacking)} runs of {name} lack a score: {lacking[0]}")
