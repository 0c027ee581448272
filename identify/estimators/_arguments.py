"""The flags of every command that trains a built-in estimator."""

import argparse

from identify.estimators._settings import TrainingSettings
from theory_checks._common.options import add_options


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", metavar="{auto,cpu,cuda}", help="(default: auto)"
    )
    add_options(parser, TrainingSettings, "training")
