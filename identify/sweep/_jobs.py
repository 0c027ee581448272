"""Missing work, cut into jobs for the workers and stored as it finishes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from generators._generator import Generator
from identify.estimators._models import Shape
from identify.estimators._protocol import Estimator
from identify.sweep._experiment import Experiment
from identify.sweep._recipe import Recipe
from identify.sweep._runs import Setup, run_own, run_stack
from identify.sweep._store import Record, Store, Stored
from identify.sweep._theory import theory_record
from identify.sweep._workers import Workers, run_alone
from theory_checks._common.log import progress_lines, say

_LARGEST_STACK = {"cpu": 16, "cuda": 256}
_VALUES_IN_A_STACK = {"cpu": 20_000_000, "cuda": 200_000_000}
_QUICK = ("vae", "beta-vae", "ivae", "fastica")  # they have no flows

Generators = dict[Recipe, Generator]
Finished = list[tuple[Stored, Record]]


@dataclass(frozen=True)
class Task:
    """A run of `key.estimator`; without one, what theory says about the generator."""

    key: Stored
    recipe: Recipe
    experiment: Experiment
    guessed_content_dim: int | None = None

    @property
    def setup(self) -> Setup:
        """Tasks that agree in this can train as one stack."""
        settings, experiment = self.recipe.settings, self.experiment
        content_dim = self.guessed_content_dim or settings.content_dim
        shape = Shape(settings.observed_dim, content_dim, settings.style_dim, settings.domains)
        return Setup(shape, experiment.training, experiment.samples, experiment.test_samples)


def build_generators(recipes: Iterable[Recipe], workers: Workers | None = None) -> Generators:
    wanted, progress = list(dict.fromkeys(recipes)), progress_lines("building generators")
    jobs = [partial(_build, *pair) for pair in enumerate(wanted)]
    generators = Generators()
    for number, generator in workers.run(jobs) if workers else map(run_alone, jobs):
        generators[wanted[number]] = generator
        progress(len(generators) / len(jobs))
    return generators


def complete(
    tasks: Sequence[Task],
    built: Generators,
    own: Mapping[str, Estimator],
    store: Store,
    workers: Workers,
) -> None:
    """Do the tasks that `store` lacks. A user's own estimators run in this process."""
    missing = [task for task in tasks if not store.is_finished(task.key)]
    total = sum(task.key.estimator is not None for task in tasks)
    done = total - sum(task.key.estimator is not None for task in missing)
    say(f"{total} runs in {store.folder}, {done} of them already finished; device {workers.device}")
    built = built | build_generators((t.recipe for t in missing if t.recipe not in built), workers)
    own_runs = (
        [(task.key, run_own(own[name], built[task.recipe], task.setup))]
        for task in missing
        if (name := task.key.estimator or "") in own
    )
    jobs = _plan([task for task in missing if task.key.estimator not in own], built, workers)
    for finished in chain(workers.run(jobs), own_runs):
        for key, record in finished:
            store.write(key, record)
        if key.estimator is not None:
            done += len(finished)
            say(f"{done} of {total} runs finished")


def _plan(tasks: list[Task], built: Generators, workers: Workers) -> list[Callable[[], Finished]]:
    """The slow stacks first, then the quick ones and the theory, which fill the gaps."""
    groups = defaultdict(list)
    for task in sorted(tasks, key=lambda task: workers.count > 1 and task.key.estimator in _QUICK):
        if task.key.estimator is not None:
            groups[task.key.estimator, task.setup].append(task)
    kind = "cuda" if workers.device == "cuda" else "cpu"
    jobs: list[Callable[[], Finished]] = []
    for number, ((name, setup), members) in enumerate(groups.items(), 1):
        fitting = _VALUES_IN_A_STACK[kind] // (setup.samples * setup.shape.observed_dim)
        needed = math.ceil(len(members) / max(1, min(_LARGEST_STACK[kind], fitting)))
        # The last group is shared out, so that no worker waits for another at the end.
        shares = workers.count // len(groups)
        if number == len(groups) and len(jobs) % workers.count == 0:
            shares = workers.count
        stacks = min(len(members), max(needed, shares))
        for stack in (members[start::stacks] for start in range(stacks)):
            generators = {task.key: built[task.recipe] for task in stack}
            jobs.append(partial(_train, name, generators, setup, workers.device))
    theory = (task for task in tasks if task.key.estimator is None)
    return jobs + [partial(_theory, task.key, built[task.recipe], task.setup) for task in theory]


def _build(number: int, recipe: Recipe) -> tuple[int, Generator]:
    return number, recipe.build()


def _train(name: str, generators: dict[Stored, Generator], setup: Setup, device: str) -> Finished:
    records = run_stack(name, list(generators.values()), setup, device)
    return list(zip(generators, records, strict=True))


def _theory(key: Stored, generator: Generator, setup: Setup) -> Finished:
    return [(key, theory_record(generator, setup))]
