"""Measure how recovery of content and style changes as an assumption is broken."""

from pathlib import Path
from typing import Any

from generators._arguments import add_generator_arguments, generator_from
from identify.estimators._arguments import add_training_arguments
from identify.estimators._settings import ESTIMATORS, TrainingSettings
from identify.sweep._experiment import DEFAULT_ESTIMATORS, Experiment
from theory_checks._plumbing.command import Parser, run_command, say
from theory_checks._plumbing.options import add_options, given_options

_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"seeds": 3},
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
    add_options(parser, Experiment, "experiment")
    parser.add_argument(
        "--estimators",
        nargs="+",
        choices=ESTIMATORS,
        default=DEFAULT_ESTIMATORS,
        metavar="NAME",
        help=f"any of {', '.join(ESTIMATORS)} (default: {' '.join(DEFAULT_ESTIMATORS)})",
    )
    parser.add_argument("--seeds", type=int, metavar="N", help="how many seeds (default: 3)")
    parser.add_argument("--seed", type=int, default=0, metavar="FIRST", help="(default: 0)")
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
    add_generator_arguments(parser)
    add_training_arguments(parser)
    arguments = parser.parse_args()
    for name, value in _PRESETS[arguments.preset].items():
        if getattr(arguments, name, None) is None:
            setattr(arguments, name, value)
    generator, support = generator_from(arguments)
    experiment = Experiment(
        **given_options(arguments, Experiment),
        generator=generator,
        support=support,
        training=TrainingSettings(**given_options(arguments, TrainingSettings)),
    )

    from identify.sweep._sweep import run_sweep

    results = run_sweep(
        experiment,
        estimators=arguments.estimators,
        seeds=range(arguments.seed, arguments.seed + arguments.seeds),
        out=arguments.out,
        device=arguments.device,
        workers=arguments.workers,
    )
    print(results)
    print(f"report: {results.folder / 'report.html'}")
    if arguments.preset == "smoke":
        say("the smoke preset hardly trains: these scores are not results")


if __name__ == "__main__":
    run_command(main)
