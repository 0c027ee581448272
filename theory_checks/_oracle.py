"""Brute force for small sizes: try every support of T = ∂z/∂ẑ and keep the cheapest.

It knows only the definitions: Ĝ is the Boolean product of G and T (Eq. 11), T has a perfect
matching (Eq. 13), and the costs are Eq. 3 and Eq. 4. It shares no reasoning with the predictor.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, permutations, product

import numpy as np

from theory_checks._common.errors import require
from theory_checks._support import Support
from theory_checks._types import Bools, Floats, Ints

MAX_ORACLE_LATENTS = 4

# Takes Eq. 3 [models] and the pairs' overlaps [models, d_c·d_s]; returns keys, the first first.
Objective = Callable[[Ints, Ints], tuple[Ints | Floats, ...]]


def sparsity_then_overlap(sparsity: Ints, overlaps: Ints) -> tuple[Ints, ...]:
    return sparsity, overlaps.sum(axis=1)


def sparsity_alone(sparsity: Ints, overlaps: Ints) -> tuple[Ints, ...]:
    return (sparsity,)


@dataclass(frozen=True, eq=False)
class Minimisers:
    """All the cheapest supports of T, [count, d_z, d_z], up to the order of slots in a block.

    `style_sets` and `leaks` mean what they mean in a `Prediction`.
    """

    transforms: Bools
    cost: tuple[float, ...]
    content_identified: bool
    style_identified: bool
    style_sets: tuple[tuple[int, ...], ...]
    leaks: Bools


def brute_force(support: Support, objective: Objective = sparsity_then_overlap) -> Minimisers:
    """Minimise `objective` over every T. Limited to 4 latents.

    Args:
        support: the true one.
        objective: takes Eq. 3 for each model, [models], and the overlap of each content-style
            pair, [models, d_c·d_s], and returns the keys to minimise, each [models], in order.

    >>> found = brute_force(Support([[1, 0], [1, 0], [1, 1]], content_dim=1))
    >>> found.content_identified, found.style_identified
    (True, False)
    """
    dim, split = support.latent_dim, support.content_dim
    require(
        dim <= MAX_ORACLE_LATENTS,
        f"brute force is limited to {MAX_ORACLE_LATENTS} latents, not {dim}",
    )
    slots, matchings = _all_transforms(dim, split)
    members = _members(dim)
    reached = (support.matrix.astype(np.int64) @ members.T > 0).astype(np.int64)
    shared = reached.T @ reached  # for two sets of latents, the rows that both touch
    content, style = slots[:, :split], slots[:, split:]
    overlaps = shared[content[:, :, None], style[:, None]].reshape(len(slots), -1)
    kept, cost = np.arange(len(slots)), []
    for key in objective(shared.diagonal()[style].sum(axis=1), overlaps):
        cost.append(key[kept].min().item())
        kept = kept[key[kept] == cost[-1]]

    transforms = members[slots[kept]].mT
    leaks, style_sets = np.zeros((dim, dim), dtype=bool), set()
    for order, fits in zip(permutations(range(dim)), matchings[kept].T, strict=True):
        if fits.any():
            leaks[:, order] |= transforms[fits].any(axis=0)
            style_sets.add(tuple(sorted(order[split:])))
    return Minimisers(
        transforms=transforms,
        cost=tuple(cost),
        content_identified=not transforms[:, :split, split:].any(),
        style_identified=not transforms[:, split:, :split].any(),
        style_sets=tuple(sorted(style_sets)),
        leaks=leaks & ~np.eye(dim, dtype=bool),
    )


@cache
def _members(dim: int) -> Bools:
    """Every non-empty set of latents, [sets, d_z]."""
    return np.array(list(product([False, True], repeat=dim))[1:])


@cache
def _all_transforms(dim: int, split: int) -> tuple[Ints, Bools]:
    """Each slot's set of latents [count, d_z], and which permutations lie inside each T."""
    members = _members(dim)
    blocks = (combinations_with_replacement(range(len(members)), n) for n in (split, dim - split))
    slots = np.array([content + style for content, style in product(*blocks)])
    matchings = np.column_stack(
        [members[slots, order].all(axis=1) for order in permutations(range(dim))]
    )
    invertible = matchings.any(axis=1)
    return slots[invertible], matchings[invertible]
