"""The genericity that certificates (A) and (B) assume, checked numerically for one function.

A matrix is generic if every square submatrix whose support has a perfect matching is
nonsingular. A minor of an analytic g that is non-zero somewhere is non-zero on a dense set, so a
submatrix counts against g only if it is singular at every point tried.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._common.errors import require
from theory_checks._function import Probe, TorchFunction
from theory_checks._types import Bools, Check, Floats, Ints

_TRIES = 8
_ENTRIES_PER_SIZE = 300_000  # of submatrices; beyond it they are drawn at random
_MAX_SIZE = 16
_ROUNDING = 1e-12


def check_generic(function: TorchFunction, points: ArrayLike) -> Check:
    """What (A) assumes: the Jacobian is generic.

    Args:
        function: maps a tensor [n, d_z] to [n, d_x], each row alone, with PyTorch's operations.
        points: [n, d_z], from the latents' domain.

    >>> points = np.random.default_rng(0).normal(size=(16, 2))
    >>> check_generic(lambda z: z @ z.new_ones(2, 2), points).witness
    {'rows': [0, 1], 'columns': [0, 1]}
    """
    probe = Probe(function, points)
    jacobians = probe.sampled_jacobians()
    return _check_minors(jacobians[:_TRIES], np.any(jacobians, axis=0), probe.tolerance, "Jacobian")


def check_interaction_generic(
    function: TorchFunction, points: ArrayLike, content_dim: int
) -> Check:
    """What (B) assumes besides: on style's rows, content's influence changes freely with s.

    The Jacobians at one c and d_c values of s are stacked, sharing their content columns, and
    that matrix must be generic. Any g of the form a(c) + b(s) fails once two content latents
    share one of those rows. A witness indexes the stacked matrix.

    Args:
        function: maps a tensor [n, d_z] to [n, d_x], each row alone, with PyTorch's operations.
        points: [n, d_z], from the latents' domain; at least d_c of them.
        content_dim: d_c, the number of leading latents that are content.

    >>> points = np.random.default_rng(0).normal(size=(16, 3))
    >>> check_interaction_generic(lambda z: z.cumsum(dim=1), points, content_dim=2).holds
    False
    """
    probe = Probe(function, points)
    count, dim = probe.points.shape
    require(0 < content_dim < dim, f"content_dim must be from 1 to {dim - 1}, not {content_dim}")
    require(count >= content_dim, f"the interaction check needs at least {content_dim} points")
    tries = min(_TRIES, count)
    grid = probe.points[(np.arange(tries)[:, None] + np.arange(content_dim)) % count]
    grid[:, :, :content_dim] = grid[:, :1, :content_dim]
    jacobians = Probe(function, grid.reshape(-1, dim)).sampled_jacobians()
    styled = jacobians[:, jacobians[:, :, content_dim:].any(axis=(0, 2))]
    content, style = np.split(styled.reshape(tries, content_dim, -1, dim), [content_dim], axis=3)
    own_style = np.einsum("tlis,lk->tliks", style, np.eye(content_dim))
    stacked = np.concatenate([content, own_style.reshape(*style.shape[:3], -1)], axis=3)
    stacked = stacked.reshape(tries, -1, stacked.shape[3])
    return _check_minors(stacked, np.any(stacked, axis=0), probe.tolerance, "stacked Jacobian")


def _check_minors(matrices: Floats, support: Bools, tolerance: float, name: str) -> Check:
    rng = np.random.default_rng(0)
    # Random entries make a submatrix singular only where its support has no perfect matching.
    reference = support * rng.standard_normal(support.shape)
    tested, exhaustive = 0, min(support.shape) <= _MAX_SIZE
    for size in range(2, min(*support.shape, _MAX_SIZE) + 1):
        rows, columns, complete = _submatrices(support, size, rng)
        tested, exhaustive = tested + len(rows), exhaustive and complete
        for matrix in matrices:
            singular = _singular(matrix[rows[:, :, None], columns[:, None]], tolerance)
            rows, columns = rows[singular], columns[singular]
        matched = ~_singular(reference[rows[:, :, None], columns[:, None]], _ROUNDING)
        if matched.any():
            witness = {"rows": rows[matched][0].tolist(), "columns": columns[matched][0].tolist()}
            explanation = (
                f"a {size} × {size} submatrix of the {name} is singular at all {len(matrices)} "
                "points, although its support has a perfect matching"
            )
            return Check(False, "sampled", explanation, witness)
    extent = f"all {tested:,}" if exhaustive else f"a sample of {tested:,}"
    explanation = f"of {extent} square submatrices of the {name}, none is singular by accident"
    return Check(True, "sampled", explanation)


def _submatrices(support: Bools, size: int, rng: np.random.Generator) -> tuple[Ints, Ints, bool]:
    """Rows and columns, each [count, size], and whether these are all the submatrices."""
    allowed = _ENTRIES_PER_SIZE // size**2
    if math.prod(math.comb(length, size) for length in support.shape) <= allowed:
        rows, columns = (np.array(list(combinations(range(n), size))) for n in support.shape)
        return rows.repeat(len(columns), axis=0), np.tile(columns, (len(rows), 1)), True
    columns = rng.random((allowed, support.shape[1])).argsort(axis=1)[:, :size]
    # A row from each column's own support, so that nearly every draw has a perfect matching.
    own_rows = np.argsort(~support, axis=0, kind="stable")
    rows = own_rows[(rng.random(columns.shape) * support.sum(axis=0)[columns]).astype(int), columns]
    distinct = (np.diff(np.sort(rows, axis=1), axis=1) > 0).all(axis=1)
    return rows[distinct], columns[distinct], False


def _singular(matrices: Floats, tolerance: float) -> Bools:
    for axis in (2, 1):
        lengths = np.linalg.norm(matrices, axis=axis, keepdims=True)
        matrices = matrices / np.where(lengths > 0, lengths, 1)
    # With unit columns |det| < 2·σ_min, so the cheap determinant clears nearly all of them.
    singular = np.abs(np.linalg.det(matrices)) < 2 * tolerance
    singular[singular] = np.linalg.svdvals(matrices[singular])[:, -1] < tolerance
    return singular
