"""A sweep from start to finish."""

from collections.abc import Sequence
from pathlib import Path

from generators._generator import check_sample_count
from identify._run_folder import claim_folder
from identify.estimators._protocol import Estimator
from identify.sweep._experiment import DEFAULT_ESTIMATORS, Case, Experiment
from identify.sweep._jobs import Task, build_generators, complete
from identify.sweep._names import name_estimators, sorted_seeds
from identify.sweep._recipe import Recipe
from identify.sweep._report import OUTPUTS, write_outputs
from identify.sweep._results import Results
from identify.sweep._store import Key, Store
from identify.sweep._workers import open_workers


def run_sweep(
    experiment: Experiment,
    *,
    estimators: Sequence[str | Estimator] = DEFAULT_ESTIMATORS,
    seeds: Sequence[int] = range(3),
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Run whatever `out` does not hold yet, then write its table, figures and report.

    An estimator is a built-in one's name, or your own object that follows `Estimator`.
    `scheduler` is the address of a Dask scheduler, whose workers then do the work.
    """
    (names, own), seeds = name_estimators(estimators), sorted_seeds(seeds)
    check_sample_count(max(experiment.samples, experiment.test_samples), experiment.generator)
    folder = experiment.default_folder(seeds[0], names) if out is None else Path(out)
    recipes = {
        Case(level.violation, seed): Recipe(
            experiment.generator, level.violation, seed, experiment.support
        )
        for level in experiment.levels
        for seed in seeds
    }
    keys, store = [Key(case, name) for name in (*names, None) for case in recipes], Store(folder)
    with open_workers(device, workers, scheduler) as pool:
        # The first seed shows whether the settings are possible, before the folder is tied to them.
        built = build_generators(one for one in recipes.values() if one.seed == seeds[0])
        claim_folder(folder, experiment.to_json(), OUTPUTS, {"estimators": names, "seeds": seeds})
        complete(
            [Task(key, recipes[key.case], experiment) for key in keys], built, own, store, pool
        )
    results = Results(experiment, names, seeds, folder, {key: store.read(key) for key in keys})
    write_outputs(results)
    return results
