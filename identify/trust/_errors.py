"""How a verdict is scored where the true latents are known."""

from collections.abc import Iterable

WRONG_BELOW, RIGHT_FROM = 0.85, 0.95  # a block's R²; between them, either verdict will do
HEADINGS = [f"trusted at R² < {WRONG_BELOW}", "in between", f"trusted at R² ≥ {RIGHT_FROM}"]


def trusted_shares(blocks: Iterable[tuple[float, bool]]) -> list[str]:
    """A cell for each of `HEADINGS`, from each block's R² and whether it was trusted."""
    groups: list[list[bool]] = [[], [], []]
    for r2, trusted in blocks:
        groups[int(r2 >= WRONG_BELOW) + int(r2 >= RIGHT_FROM)].append(trusted)
    return [f"{sum(g)} of {len(g)} ({sum(g) / len(g):.0%})" if g else "-" for g in groups]
