"""A sweep from start to finish."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from joblib import cpu_count

from generators._generator import Generator, check_sample_count
from identify._devices import choose_device, one_thread
from identify._run_folder import claim_folder
from identify.estimators._protocol import Estimator
from identify.estimators._settings import ESTIMATORS, check_estimator_name
from identify.sweep._experiment import DEFAULT_ESTIMATORS, Case, Experiment
from identify.sweep._jobs import plan_jobs, run_jobs
from identify.sweep._report import OUTPUTS, write_outputs
from identify.sweep._results import Results
from identify.sweep._runs import run_own
from identify.sweep._store import Key, Store
from theory_checks._plumbing.command import say
from theory_checks._plumbing.errors import require

MAX_SEEDS = 1000
_MAX_DEFAULT_WORKERS = 4
_MAX_NAME_LENGTH = 60


def run_sweep(
    experiment: Experiment,
    *,
    estimators: Sequence[str | Estimator] = DEFAULT_ESTIMATORS,
    seeds: Sequence[int] = range(3),
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
) -> Results:
    """Run whatever `out` does not hold yet, then write its table, figures and report.

    An estimator is a built-in one's name, or your own object that follows `Estimator`.
    """
    names, own = _name_estimators(estimators)
    require(1 <= len(seeds) <= MAX_SEEDS, f"a sweep takes 1 to {MAX_SEEDS} seeds")
    seeds = sorted(set(map(int, seeds)))
    require(workers is None or workers >= 1, f"workers must be at least 1, not {workers}")
    check_sample_count(max(experiment.samples, experiment.test_samples), experiment.generator)
    target = choose_device(device)
    workers = workers or (1 if target.type == "cuda" else min(cpu_count(), _MAX_DEFAULT_WORKERS))
    folder = experiment.default_folder(seeds[0], names) if out is None else Path(out)

    cases = dict.fromkeys(Case(lvl.violation, seed) for lvl in experiment.levels for seed in seeds)
    # The first seed shows whether the settings are possible, before the folder is tied to them.
    generators = _generators((case for case in cases if case.seed == seeds[0]), experiment)
    claim_folder(folder, experiment.to_json(), OUTPUTS, {"estimators": names, "seeds": seeds})
    store = Store(folder)
    keys = [Key(case, name) for name in (*names, None) for case in cases]
    missing = [key for key in keys if not store.is_finished(key)]
    total = len(names) * len(cases)
    done = total - sum(key.estimator is not None for key in missing)
    say(f"{total} runs in {folder}, {done} of them already finished; training on {target.type}")
    generators |= _generators({key.case for key in missing} - set(generators), experiment)

    own_runs = (
        [(key, run_own(own[key.estimator], generators[key.case], experiment))]
        for key in missing
        if key.estimator in own
    )
    jobs = plan_jobs(missing, generators, experiment, target, workers)
    for finished in chain(run_jobs(jobs, workers), own_runs):
        for key, record in finished:
            store.write(key, record)
        if key.estimator is not None:
            done += len(finished)
            say(f"{done} of {total} runs finished")

    results = Results(experiment, names, seeds, folder, {key: store.read(key) for key in keys})
    write_outputs(results)
    return results


def _generators(cases: Iterable[Case], experiment: Experiment) -> dict[Case, Generator]:
    with one_thread():
        return {
            case: Generator(
                experiment.generator, case.violation, seed=case.seed, support=experiment.support
            )
            for case in cases
        }


def _name_estimators(
    estimators: Sequence[str | Estimator],
) -> tuple[list[str], dict[str, Estimator]]:
    """Every name in order, and the user's own estimators by name."""
    require(estimators and not isinstance(estimators, str), "estimators must be a non-empty list")
    names, own = [], {}
    for estimator in estimators:
        if isinstance(estimator, str):
            check_estimator_name(name := estimator)
        else:
            require(
                isinstance(estimator, Estimator) and not isinstance(estimator, type),
                f"{estimator!r:.60} is no estimator: give an object with `name` and `fit`",
            )
            name = estimator.name
            # Spreadsheets run a cell that starts with = + - or @.
            require(
                name[:1].isalnum() and name.isprintable() and len(name) <= _MAX_NAME_LENGTH,
                f"an estimator's name starts with a letter or digit and has at most "
                f"{_MAX_NAME_LENGTH} printable characters, unlike {name!r:.80}",
            )
            require(name not in ESTIMATORS, f"the name {name!r} belongs to a built-in estimator")
            own[name] = estimator
        require(name not in names, f"the estimator {name!r} is listed twice")
        names.append(name)
    return names, own
