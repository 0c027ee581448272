"""Every way in which a column J·v can cancel rows, found by elimination in whole numbers.

This is the oracle for the smooth case. It knows nothing of matchings, (A) or (B).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

Vector = Sequence[int]
Matrix = Sequence[Vector]


class Subspace(NamedTuple):
    """The space of all v for which J·v stays inside `rows`. A typical v touches all of them."""

    rows: frozenset[int]
    basis: Matrix

    @property
    def latents(self) -> set[int]:
        """The non-zero entries of a typical v."""
        return {index for vector in self.basis for index, entry in enumerate(vector) if entry}


def subspaces(*jacobians: Matrix) -> list[Subspace]:
    """One subspace for each set of rows that some v ≠ 0 touches, in any of the Jacobians."""
    dim, count = len(jacobians[0][0]), len(jacobians[0])
    # Each vector carries its images: entry dim + k·count + i is row i of Jacobian k.
    start = [
        [*unit, *(row[column] for jacobian in jacobians for row in jacobian)]
        for column, unit in enumerate(_identity(dim))
    ]
    found: dict[frozenset[int], Subspace] = {}

    def visit(basis: Matrix, first_row: int) -> None:
        rows = frozenset(i % count for v in basis for i, entry in enumerate(v[dim:]) if entry)
        found.setdefault(rows, Subspace(rows, [vector[:dim] for vector in basis]))
        for row in (row for row in rows if row >= first_row):
            narrower = basis
            for position in range(dim + row, len(basis[0]), count):
                narrower = _kernel(narrower, [vector[position] for vector in narrower])
            if narrower:
                visit(narrower, row + 1)

    visit(start, 0)
    return list(found.values())


def cheapest_completion(
    chosen: Sequence[Subspace],
    count: int,
    options: Iterable[Subspace],
    price: Callable[[Subspace], int],
) -> int:
    """The least price of `count` further columns, independent of each other and of `chosen`.

    Any v is a sum of vectors from one-dimensional subspaces on fewer rows, so those suffice; and
    independent sets form a matroid, so the greedy choice is optimal.
    """
    lines = sorted((subspace for subspace in options if len(subspace.basis) == 1), key=price)
    normals, prices = _identity(len(lines[0].basis[0])), []
    for index, subspace in enumerate([*chosen, *lines]):
        if any(products := [_dot(normal, subspace.basis[0]) for normal in normals]):
            normals = _kernel(normals, products)
            if index >= len(chosen):
                prices.append(price(subspace))
    return sum(prices[:count])


def _kernel(basis: Matrix, values: Vector) -> Matrix:
    """A basis of the subspace on which a linear form, with these values on `basis`, is zero."""
    pivot = next((index for index, value in enumerate(values) if value), None)
    if pivot is None:
        return basis
    kernel = []
    for index, (vector, value) in enumerate(zip(basis, values, strict=True)):
        if index != pivot:
            combined = [
                a * values[pivot] - b * value for a, b in zip(vector, basis[pivot], strict=True)
            ]
            divisor = math.gcd(*combined)
            kernel.append([entry // divisor for entry in combined])
    return kernel


def _identity(dim: int) -> Matrix:
    return [[int(row == column) for column in range(dim)] for row in range(dim)]


def _dot(left: Vector, right: Vector) -> int:
    return sum(a * b for a, b in zip(left, right, strict=True))
