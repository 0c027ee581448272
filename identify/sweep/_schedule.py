"""The order of a sweep's work: prepare a wave's data, train its stacks, score each of its draws.

Waves overlap, so CPU workers prepare and score while a GPU trains.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from generators._families.language import Language
from generators._generator import Generator
from identify.estimators._lookup import Method
from identify.estimators._protocol import Problem
from identify.score._lookup import NamedScore
from identify.sweep import _jobs
from identify.sweep._cell import Cell
from identify.sweep._jobs import Evaluation, Fitted
from identify.sweep._queue import Queue, Task
from identify.sweep._recipe import Recipe
from identify.sweep._sources import Sample, Source
from identify.sweep._stacks import Draw, cut_into_waves, sharing_groups
from identify.sweep._workers.base import Job, Lane, Workers
from theory_checks._common.errors import InputError
from theory_checks._common.log import Progress, progress_bar

Built = dict[tuple[Source, int], Generator | Language]

_PREPARE, _SCORE, _TRAIN, _FIT_ALONE = range(4)  # priorities within a wave
# Rough shares of the time, for the progress bar.
_PREPARE_WEIGHT, _THEORY_WEIGHT, _TRAIN_WEIGHT, _SCORE_WEIGHT = 1.0, 1.0, 3.0, 0.5
# Models wait for the other estimators' so as to be scored together, unless they cost this much.
_SECONDS_WORTH_STORING = 30


def build_first_generators(cells: Sequence[Cell], seed: int, workers: Workers) -> Built:
    """The first seed shows whether each cell is possible, before a folder is tied to them."""
    places = {cell.source: cell.place for cell in cells if isinstance(cell.source, Recipe)}
    built = Built()
    with progress_bar("building generators") as progress:
        queue = Queue(workers, progress)
        for number, (recipe, place) in enumerate(places.items()):
            job = _silent(_build, recipe, seed, place)
            keep = partial(built.__setitem__, (recipe, seed))
            queue.add(Task((number,), "cpu", job, keep, 1 / len(places)))
        queue.run()
    return built


class Schedule:
    """`keep` gets each draw's results as they come."""

    def __init__(
        self,
        workers: Workers,
        scores: Sequence[NamedScore],
        built: Built,
        keep: Callable[[Draw, Evaluation], None],
    ) -> None:
        self._workers, self._scores, self._built, self._keep = workers, scores, built, keep

    def complete(self, draws: Sequence[Draw], methods: Sequence[Method], label: str) -> None:
        self._groups = sharing_groups(methods, draws[0].cell.training)
        slots = self._workers.slots(self._workers.lane_for("device"))
        memory = self._workers.device_memory()
        self._waves = cut_into_waves(draws, len(self._groups), slots, memory)
        self._tasks_left = [0] * len(self._waves)
        self._opened = 0
        total = sum(
            _PREPARE_WEIGHT
            + (_THEORY_WEIGHT if draw.lacks_theory else 0)
            + (_TRAIN_WEIGHT + _SCORE_WEIGHT) * len(draw.methods)
            for draw in draws
        )
        with progress_bar(label) as progress:
            self._queue = Queue(self._workers, lambda weight: progress(weight / total))
            # Few waves are open at once, as each holds its data: one to score, one to prepare.
            for _ in range(slots + 2):
                self._open_next_wave()
            self._queue.run()

    def _open_next_wave(self) -> None:
        if self._opened == len(self._waves):
            return
        wave, self._opened = self._opened, self._opened + 1
        for draw in self._waves[wave]:
            source, seed = draw.cell.source, draw.seed
            job = _silent(source.sample, seed)
            lane: Lane = "cpu"
            if not isinstance(source, Recipe):
                lane = "here"  # only this process is sure to see the file
            elif (source, seed) in self._built:
                job = _silent(source.sample_from, self._built[source, seed])
            then = partial(self._prepared, wave, draw)
            self._add(wave, _PREPARE, lane, job, then, _PREPARE_WEIGHT)

    def _prepared(self, wave: int, draw: Draw, sample: Sample) -> None:
        draw.sample = sample
        draws = self._waves[wave]
        if any(one.sample is None for one in draws):
            return
        stacks = [[one for one in group if one in draw.methods] for group in self._groups]
        stacks = [methods for methods in stacks if methods]
        for methods in stacks:
            self._train(wave, methods)
        for one in draws:
            for method in one.methods:
                if not any(method in methods for methods in stacks):
                    self._fit_alone(wave, one, method)
            one.sample = replace(_sample_of(one), problem=None)  # the jobs hold it from here on
            one.stacks_awaited = len(stacks)
            if not stacks:
                self._score(wave, one)

    def _train(self, wave: int, methods: list[Method]) -> None:
        draws = self._waves[wave]
        problems = [_problem_of(draw) for draw in draws]
        job = partial(_jobs.train_stack, methods, problems, draws[0].setup, self._workers.device)
        weight = _TRAIN_WEIGHT * len(methods) * len(draws)
        self._add(wave, _TRAIN, "device", job, partial(self._trained, wave), weight)

    def _trained(self, wave: int, fits: Sequence[Mapping[str, Fitted]]) -> None:
        draws = self._waves[wave]
        for draw, by_name in zip(draws, fits, strict=True):
            draw.unscored |= by_name
            draw.stacks_awaited -= 1
        at_stake = sum(fitted.seconds for draw in draws for fitted in draw.unscored.values())
        # If the wave's other stacks are all under way, the wait will be short.
        waits_long = self._queue.is_waiting((wave, _TRAIN))
        is_worth_storing = waits_long and at_stake > _SECONDS_WORTH_STORING
        for draw in draws:
            if draw.stacks_awaited == 0 or is_worth_storing:
                self._score(wave, draw)

    def _score(self, wave: int, draw: Draw) -> None:
        fits, with_theory = draw.unscored, draw.lacks_theory
        draw.unscored, draw.lacks_theory = {}, False
        if not fits and not with_theory:
            return
        arguments = fits, _sample_of(draw), draw.cell.shape, self._scores, with_theory
        weight = _SCORE_WEIGHT * len(fits) + (_THEORY_WEIGHT if with_theory else 0)
        job = _silent(_jobs.evaluate, *arguments)
        self._add(wave, _SCORE, "cpu", job, partial(self._keep, draw), weight)

    def _fit_alone(self, wave: int, draw: Draw, method: Method) -> None:
        lane: Lane = "device" if method.takes("device") else "cpu"
        arguments = method, _sample_of(draw), draw.setup, self._scores, self._workers.device
        job, weight = _silent(_jobs.fit_and_score, *arguments), _TRAIN_WEIGHT + _SCORE_WEIGHT
        then = partial(self._keep, draw)
        self._add(wave, _FIT_ALONE, lane if method.is_portable else "here", job, then, weight)

    def _add(
        self, wave: int, stage: int, lane: Lane, job: Job, then: Callable[..., None], weight: float
    ) -> None:
        def finish(result: Any) -> None:
            then(result)
            self._tasks_left[wave] -= 1
            if self._tasks_left[wave] == 0:
                for draw in self._waves[wave]:
                    draw.sample = None
                self._open_next_wave()

        self._tasks_left[wave] += 1
        self._queue.add(Task((wave, stage), lane, job, finish, weight, lane == "here"))


def _sample_of(draw: Draw) -> Sample:
    assert draw.sample is not None
    return draw.sample


def _problem_of(draw: Draw) -> Problem:
    problem = _sample_of(draw).problem
    assert problem is not None
    return problem


def _silent(function: Callable[..., Any], *arguments: Any) -> Job:
    """A job that reports no progress."""
    return partial(_call, function, arguments)


def _call(function: Callable[..., Any], arguments: Sequence[Any], progress: Progress) -> Any:
    return function(*arguments)


def _build(recipe: Recipe, seed: int, place: Mapping[str, Any]) -> Generator | Language:
    try:
        return recipe.build(seed)
    except InputError as error:
        where = ", ".join(f"{name} = {value}" for name, value in place.items())
        raise InputError(f"at {where}: {error}") from None
