"""Claims against smooth rivals, decided by trying every cancellation in a generic Jacobian.

A rival's support is a union over z, so its cost at a few points bounds its true cost from below.
"""

from functools import lru_cache
from random import Random

from theory_checks._cancellation import Matrix, Subspace, cheapest_completion, subspaces
from theory_checks._certificates import cancellation_floors
from theory_checks._support import Support
from theory_checks._types import Bools


def lemma_holds(support: Support) -> bool:
    """A vector with support A cancels at most |A| − 1 rows of N(A)."""
    for subspace in _generic_subspaces(support):
        reached = support.matrix[:, list(subspace.latents)].any(axis=1).sum()
        if reached - len(subspace.rows) >= len(subspace.latents):
            return False
    return True


def delta_is_the_minimum(support: Support) -> bool:
    least = [
        min(
            len(subspace.rows)
            for subspace in _generic_subspaces(support)
            if column in subspace.latents
        )
        for column in range(support.latent_dim)
    ]
    return least == cancellation_floors(support).tolist()


def content_survives_cancellation(support: Support) -> bool:
    """Every choice of style columns with a content entry costs more under Eq. 3 than the truth."""
    options = _generic_subspaces(support)
    return all(
        _size(subspace) + cheapest_completion([subspace], support.style_dim - 1, options, _size)
        > support.cost.sparsity
        for subspace in options
        if len(subspace.basis) == 1 and min(subspace.latents) < support.content_dim
    )


def style_survives_cancellation(support: Support) -> bool:
    """A column that takes in a style costs more than each true column that it could stand for."""
    random, split, style_dim = Random(0), support.content_dim, support.style_dim
    styled = support.matrix[support.style.any(axis=1)]
    for subspace in subspaces(_generic(styled[:, split:], random)):
        sizes = support.sizes[[split + column for column in subspace.latents]]
        if len(sizes) > 1 and _size(subspace) <= sizes.max():
            return False
    # At d_c values of s, a content column keeps its content part and may change its style part.
    jacobians = []
    for point in range(split):
        before, after = [0] * (style_dim * point), [0] * (style_dim * (split - 1 - point))
        rows = _generic(styled, random)
        jacobians.append([[*row[:split], *before, *row[split:], *after] for row in rows])
    weights = styled[:, split:].sum(axis=1)
    true_costs = weights @ styled[:, :split]
    return all(
        weights[list(subspace.rows)].sum() > true_costs[column]
        for subspace in subspaces(*jacobians)
        if max(subspace.latents) >= split
        for column in subspace.latents & set(range(split))
    )


def sufficient_margin(support: Support) -> int:
    """The least margin above d_z − 1 + (d_s − 1)²."""
    return support.latent_dim + (support.style_dim - 1) ** 2


@lru_cache(maxsize=1)
def _generic_subspaces(support: Support) -> list[Subspace]:
    return subspaces(_generic(support.matrix, Random(0)))


def _generic(support: Bools, random: Random) -> Matrix:
    """Random 60-bit entries: a given minor vanishes by accident with odds below 10⁻¹⁶."""
    return [[random.randint(1, 2**60) if entry else 0 for entry in row] for row in support]


def _size(subspace: Subspace) -> int:
    return len(subspace.rows)
