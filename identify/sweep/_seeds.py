"""The seeds that a sweep is asked for."""

from collections.abc import Sequence

from theory_checks._common.errors import require

MAX_SEEDS = 1000


def seed_list(seeds: Sequence[int] | int) -> list[int]:
    """In order, and once each. A count means the seeds from 0."""
    seeds = range(seeds) if isinstance(seeds, int) else seeds
    require(1 <= len(seeds) <= MAX_SEEDS, f"a sweep takes 1 to {MAX_SEEDS} seeds")
    require(min(seeds) >= 0, f"the seed must not be negative, but is {min(seeds)}")
    return sorted(set(map(int, seeds)))
