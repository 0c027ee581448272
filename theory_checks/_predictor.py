"""What every minimiser of Eq. 3, and then of Eq. 4, identifies at the level of supports.

A minimiser fills its style slots with a cheapest set M of the true columns, and admits a further
latent to a slot exactly when that is free. The proof is in docs/theory.md.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from theory_checks._assumptions import check_partial_overlap
from theory_checks._support import Cost, Support
from theory_checks._types import Bools, Check, Ints

# Choosing among columns of one size is NP-hard, so the choices are enumerated up to a limit.
MAX_TIE_CHOICES = 50_000
MAX_LISTED_OPTIMA = 256


@dataclass(frozen=True, eq=False)
class Prediction:
    """`content` and `style` say whether every minimiser identifies that block.

    `style_sets` lists the sets of true columns that some minimiser takes for style.
    `leaks[j, m]` is True if latent j can enter the estimate that stands for latent m ≠ j.
    A field is None where a limit left it undecided.
    """

    content: Check
    style: Check
    best_cost: Cost | None
    style_sets: tuple[tuple[int, ...], ...] | None
    leaks: Bools | None


def predict(support: Support, *, use_overlap: bool = True) -> Prediction:
    """Describe all minimisers of Eq. 3, then Eq. 4 summed; of Eq. 3 alone without `use_overlap`.

    >>> predict(Support([[1, 0], [1, 1], [1, 0]], content_dim=1)).style.witness
    {'content_column': 0, 'style_column': 1}
    """
    candidates, complete = _sparsest_sets(support)
    sparsity, overlap = _costs(support, candidates)
    cheapest = overlap == overlap.min() if use_overlap else np.ones(len(overlap), dtype=bool)
    optima = candidates[cheapest]
    content = _content_verdict(support, optima, complete)
    listed = complete and len(optima) <= MAX_LISTED_OPTIMA
    return Prediction(
        content=content,
        style=_style_verdict(support, content, use_overlap),
        best_cost=Cost(int(sparsity[0]), int(overlap.min())) if complete else None,
        style_sets=tuple(tuple(np.flatnonzero(m).tolist()) for m in optima) if listed else None,
        leaks=_leaks(support, optima, use_overlap) if listed else None,
    )


def _sparsest_sets(support: Support) -> tuple[Bools, bool]:
    """The sets of d_s columns that minimise Eq. 3, [sets, d_z], and whether that is all of them.

    Past the limit they are one such set, the true styles if possible, and its single swaps.
    """
    sizes = support.sizes
    cut = np.sort(sizes)[support.style_dim - 1]
    below, tied = sizes < cut, np.flatnonzero(sizes == cut).tolist()
    wanted = support.style_dim - int(below.sum())
    complete = math.comb(len(tied), wanted) <= MAX_TIE_CHOICES
    if complete:
        choices = list(combinations(tied, wanted))
    else:
        others, first = tied[:-wanted], tuple(tied[-wanted:])
        swaps = [(*first[:i], j, *first[i + 1 :]) for i in range(wanted) for j in others]
        choices = [first, *swaps]
    sets = np.tile(below, (len(choices), 1))
    np.put_along_axis(sets, np.array(choices), True, axis=1)
    return sets, complete


def _costs(support: Support, style_sets: Bools) -> tuple[Ints, Ints]:
    """Eq. 3 and Eq. 4 for each set of columns, if it were called style."""
    overlap = ((style_sets @ support.overlaps.astype(float)) * ~style_sets).sum(axis=1)
    return style_sets @ support.sizes, overlap.astype(np.int64)


def _content_verdict(support: Support, optima: Bools, complete: bool) -> Check:
    rivals = optima[optima[:, : support.content_dim].any(axis=1)]
    if len(rivals):
        columns = np.flatnonzero(rivals[0]).tolist()
        cost = [int(part[0]) for part in _costs(support, rivals[:1])]
        return Check(
            False,
            "exact",
            f"taking {', '.join(map(support.name, columns))} for style costs {tuple(cost)}, and "
            f"the truth costs {tuple(support.cost)}",
            {"style_columns": columns, "cost": cost, "true_cost": list(support.cost)},
        )
    if not complete:
        return Check(
            None,
            "exact",
            f"columns of equal size leave more than {MAX_TIE_CHOICES:,} ways to choose the style "
            "columns; no single swap does as well as the truth",
        )
    return Check(True, "exact", "every other choice of style columns costs more than the truth")


def _style_verdict(support: Support, content: Check, use_overlap: bool) -> Check:
    if content.holds is False:
        explanation = "a model that costs no more takes a style latent for content"
        return Check(False, "exact", explanation, content.witness)
    split = support.content_dim
    if not use_overlap:
        witness = {"content_column": 0, "style_column": split}
        return Check(False, "exact", "Eq. 3 puts no price on the content columns", witness)
    # The truth minimises Eq. 3 here, so in any nested pair the style column is the inner one.
    if nested := check_partial_overlap(support).witness:
        witness = {key: nested[key] for key in ("content_column", "style_column")}
        outer, inner = map(support.name, witness.values())
        explanation = (
            f"every row of {inner} is also a row of {outer}, so the estimate of {inner} can "
            f"absorb {outer} at no cost"
        )
        return Check(False, "exact", explanation, witness)
    if content.holds is None:
        return Check(None, "exact", "it is identified exactly if content is, which is undecided")
    return Check(True, "exact", "mixing any style into a content column raises Eq. 4")


def _leaks(support: Support, optima: Bools, use_overlap: bool) -> Bools:
    """The rules' T[j, m]: the true latent j can vary with the estimate in m's slot."""
    matrix = support.matrix.astype(np.float32)
    contained = matrix.T @ (1 - matrix) == 0
    leaks = np.zeros_like(contained)
    for is_style in optima:
        if use_overlap:
            priced = matrix[support.matrix[:, is_style].any(axis=1)]
            free_for_content = priced.T @ (1 - priced) == 0
        else:
            free_for_content = np.ones_like(contained)
        leaks |= np.where(is_style, contained, free_for_content)
    np.fill_diagonal(leaks, False)
    return leaks
