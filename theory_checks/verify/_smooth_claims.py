"""Claims against smooth rivals, decided by trying every cancellation in a generic Jacobian.

A rival's support is a union over z, so its cost at a few points bounds its true cost from below.
"""

from functools import lru_cache
from random import Random

from theory_checks._cancellation import Family, Matrix, cheapest_completion, families
from theory_checks._certificates import cancellation_floors
from theory_checks._support import Support
from theory_checks._types import Bools


def lemma_holds(support: Support) -> bool:
    """A vector with support A cancels at most |A| − 1 rows of N(A)."""
    for family in _generic_families(support):
        reached = support.matrix[:, list(family.latents)].any(axis=1).sum()
        if reached - len(family.rows) >= len(family.latents):
            return False
    return True


def delta_is_the_minimum(support: Support) -> bool:
    least = [
        min(len(family.rows) for family in _generic_families(support) if column in family.latents)
        for column in range(support.latent_dim)
    ]
    return least == cancellation_floors(support).tolist()


def content_survives_cancellation(support: Support) -> bool:
    """Every choice of style columns with a content entry costs more under Eq. 3 than the truth."""
    options = _generic_families(support)
    return all(
        _size(family) + cheapest_completion([family], support.style_dim - 1, options, _size)
        > support.cost.sparsity
        for family in options
        if len(family.basis) == 1 and min(family.latents) < support.content_dim
    )


def style_survives_cancellation(support: Support) -> bool:
    """A column that takes in a style costs more than each true column that it could stand for."""
    random, split, style_dim = Random(0), support.content_dim, support.style_dim
    styled = support.matrix[support.style.any(axis=1)]
    for family in families(_generic(styled[:, split:], random)):
        sizes = support.sizes[[split + column for column in family.latents]]
        if len(sizes) > 1 and _size(family) <= sizes.max():
            return False
    # At d_c values of s, a content column keeps its content part and may change its style part.
    jacobians = [
        [
            [*row[:split], *[0] * style_dim * point, *row[split:]]
            + [0] * style_dim * (split - 1 - point)
            for row in _generic(styled, random)
        ]
        for point in range(split)
    ]
    weights = styled[:, split:].sum(axis=1)
    true_costs = weights @ styled[:, :split]
    return all(
        weights[list(family.rows)].sum() > true_costs[column]
        for family in families(*jacobians)
        if max(family.latents) >= split
        for column in family.latents & set(range(split))
    )


def sufficient_margin(support: Support) -> int:
    """The least margin above d_z − 1 + (d_s − 1)²."""
    return support.latent_dim + (support.style_dim - 1) ** 2


@lru_cache(maxsize=1)
def _generic_families(support: Support) -> list[Family]:
    return families(_generic(support.matrix, Random(0)))


def _generic(support: Bools, random: Random) -> Matrix:
    """Random 60-bit entries: a given minor vanishes by accident with odds below 10⁻¹⁶."""
    return [[int(entry) * random.randint(1, 2**60) for entry in row] for row in support]


def _size(family: Family) -> int:
    return len(family.rows)
