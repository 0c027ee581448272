"""Measure how recovery of content and style changes as an assumption is broken."""

from argparse import Namespace
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from generators._arguments import add_generator_arguments, generator_from
from generators._settings import GeneratorSettings
from identify.estimators._arguments import add_training_arguments
from identify.estimators._settings import ESTIMATORS, TrainingSettings
from identify.sweep._experiment import DEFAULT_ESTIMATORS, Experiment
from theory_checks._common.cli import Parser, run_command
from theory_checks._common.errors import require
from theory_checks._common.log import say
from theory_checks._common.options import add_options, given_options

_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "smoke": {
        "seeds": 1,
        "samples": 2000,
        "test_samples": 500,
        "steps": 100,
        "refine_steps": 40,
        "starts": 1,
    },
}


def main() -> None:
    parser = Parser("identify.sweep", __doc__)
    grids = sorted(path.stem for path in Path(__file__).with_name("grids").glob("*.toml"))
    parser.add_argument(
        "--config",
        metavar="FILE.toml",
        help=f"run a grid of settings, or one of {', '.join(grids)}; other flags override it",
    )
    add_options(parser, Experiment, "experiment")
    parser.add_argument(
        "--estimators",
        nargs="+",
        choices=ESTIMATORS,
        metavar="NAME",
        help=f"any of {', '.join(ESTIMATORS)} (default: {' '.join(DEFAULT_ESTIMATORS)})",
    )
    parser.add_argument("--seeds", type=int, metavar="N", help="how many seeds (default: 3)")
    parser.add_argument("--seed", type=int, metavar="FIRST", help="(default: 0)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="(default: under runs/, named by the settings)"
    )
    parser.add_argument(
        "--preset",
        choices=_PRESETS,
        default="default",
        help="smoke: one seed and a few steps, to see that everything runs",
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: one a core, at most 4)"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="of a Dask cluster (default: this machine)"
    )
    add_generator_arguments(parser)
    add_training_arguments(parser)
    arguments = parser.parse_args()
    where = {name: vars(arguments)[name] for name in ("out", "device", "workers", "scheduler")}
    results = (_sweep if arguments.config is None else _grid)(arguments, where)
    print(results)
    print(f"report: {results.folder / 'report.html'}")
    if arguments.preset == "smoke":
        say("the smoke preset hardly trains: these scores are not results")


def _sweep(arguments: Namespace, where: dict[str, Any]) -> Any:
    _apply_preset(arguments, ())
    generator, support = generator_from(arguments)
    experiment = Experiment(
        **given_options(arguments, Experiment),
        generator=generator,
        support=support,
        training=TrainingSettings(**given_options(arguments, TrainingSettings)),
    )

    from identify.sweep._sweep import run_sweep

    estimators = arguments.estimators or DEFAULT_ESTIMATORS
    return run_sweep(experiment, estimators=estimators, seeds=_seeds(arguments, range(3)), **where)


def _grid(arguments: Namespace, where: dict[str, Any]) -> Any:
    require(arguments.support is None, "a grid samples its supports, so it takes no --support")

    from identify.sweep._grid import Grid

    grid = Grid.read(arguments.config)
    _apply_preset(arguments, grid.vary)
    fixed = dict(grid.fixed)
    for group in (Experiment, GeneratorSettings, TrainingSettings):
        fixed |= given_options(arguments, group)
    estimators, seeds = arguments.estimators or grid.estimators, _seeds(arguments, grid.seeds)
    grid = replace(grid, fixed=fixed, estimators=estimators, seeds=seeds)

    from identify.sweep._grid_run import run_grid

    return run_grid(grid, **where)


def _apply_preset(arguments: Namespace, varied: Container[str]) -> None:
    for name, value in _PRESETS[arguments.preset].items():
        if name not in varied and getattr(arguments, name, None) is None:
            setattr(arguments, name, value)


def _seeds(arguments: Namespace, default: Sequence[int]) -> Sequence[int]:
    if arguments.seed is None and arguments.seeds is None:
        return default
    first = min(default, default=0) if arguments.seed is None else arguments.seed
    return range(first, first + (len(default) if arguments.seeds is None else arguments.seeds))


if __name__ == "__main__":
    run_command(main)
