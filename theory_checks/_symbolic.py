"""A generator and a smooth rival as formulas, and what can be said of them exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from sympy import Expr, Matrix, Symbol

from theory_checks._cancellation import Subspace, cheapest_completion, subspaces
from theory_checks._support import Cost, Support
from theory_checks._types import Bools

# Their cosines are rational, so Jacobians there are too.
_ANGLES = (sympy.pi / 3, 0, 2 * sympy.pi / 3, sympy.pi, sympy.pi / 2)


@dataclass(frozen=True)
class SmoothPair:
    """x = g(z) against x = ĝ(ẑ), ẑ = h(z). `rival` is ĝ, in z's symbols. One latent is style."""

    latents: Sequence[Symbol]
    g: Sequence[Expr]
    h: Sequence[Expr]
    rival: Sequence[Expr]

    def support(self, outputs: Sequence[Expr]) -> Support:
        return Support(_non_zero(self.jacobian(outputs)), len(self.latents) - 1)

    def jacobian(self, outputs: Sequence[Expr]) -> Matrix:
        return Matrix(outputs).jacobian(self.latents)

    def compose(self, outer: Sequence[Expr] | Matrix, inner: Sequence[Expr]) -> Matrix:
        return Matrix(outer).xreplace(dict(zip(self.latents, inner, strict=True)))

    def same_x(self) -> bool:
        return not _non_zero(self.compose(self.rival, self.h) - Matrix(self.g)).any()

    def chain_rule_holds(self) -> bool:
        """Eq. 8, as J_ĝ(ẑ)·J_h = J_g."""
        pushed = self.compose(self.jacobian(self.rival), self.h) * self.jacobian(self.h)
        return not _non_zero(pushed - self.jacobian(self.g)).any()

    def spans(self) -> bool:
        """The generator's half of 1-ii."""
        jacobians = [self._at(self.g, point) for point in range(len(_ANGLES))]
        ranks = [
            Matrix([jacobian[row, :] for jacobian in jacobians]).rank()
            for row in range(len(self.g))
        ]
        return ranks == self.support(self.g).matrix.sum(axis=1).tolist()

    def rival_cancels(self) -> bool:
        """Whether Ĝ lacks an entry of G ∗ supp T, which the estimator's half of 1-ii forbids."""
        uncancelled = self.support(self.g).matrix @ _non_zero(self._at(self.h, 0).inv())
        return bool((uncancelled & ~self.support(self.rival).matrix).any())

    def mixing(self) -> tuple[bool, bool]:
        """Whether ĉ depends on s, and whether ŝ depends on c."""
        depends = _non_zero(self.jacobian(self.h))
        return bool(depends[:-1, -1].any()), bool(depends[-1, :-1].any())

    def least_cost(self) -> Cost:
        """A lower bound for every smooth model: the least cost of any T at one point."""
        jacobian = self._at(self.g, 0)
        whole = jacobian * sympy.ilcm(*(entry.q for entry in jacobian))
        options = subspaces([list(map(int, row)) for row in whole.tolist()])
        return min(
            _cost_as_style(subspace, options) for subspace in options if len(subspace.basis) == 1
        )

    def _at(self, outputs: Sequence[Expr], point: int) -> Matrix:
        angles = [_ANGLES[(point + index) % len(_ANGLES)] for index in range(len(self.latents))]
        return self.compose(self.jacobian(outputs), angles)


def _cost_as_style(style: Subspace, options: list[Subspace]) -> Cost:
    content_dim = len(style.basis[0]) - 1
    overlap = cheapest_completion(
        [style], content_dim, options, lambda one: len(one.rows & style.rows)
    )
    return Cost(len(style.rows), overlap)


def _non_zero(matrix: Matrix) -> Bools:
    return np.array([[sympy.expand(entry) != 0 for entry in row] for row in matrix.tolist()])
