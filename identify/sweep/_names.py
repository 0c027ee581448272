"""The estimators and seeds that a sweep or a grid is asked for."""

from collections.abc import Sequence

from identify.estimators._protocol import Estimator
from identify.estimators._settings import ESTIMATORS, check_estimator_name
from theory_checks._common.errors import require

MAX_SEEDS = 1000
_MAX_NAME_LENGTH = 60


def sorted_seeds(seeds: Sequence[int]) -> list[int]:
    require(1 <= len(seeds) <= MAX_SEEDS, f"a sweep takes 1 to {MAX_SEEDS} seeds")
    require(min(seeds) >= 0, f"the seed must not be negative, but is {min(seeds)}")
    return sorted(set(map(int, seeds)))


def name_estimators(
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
