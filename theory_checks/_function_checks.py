"""Sampled checks of Assumption 1 on a differentiable function."""

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._common.errors import require
from theory_checks._common.log import Progress
from theory_checks._function import Probe, TorchFunction
from theory_checks._types import Bools, Check, Floats

_SEARCH_STEPS = 30
_FIRST_DAMPING, _DAMPING_FACTOR, _DAMPING_RANGE = 0.1, 10, (1e-9, 1e9)
_DISTINCT = 0.1  # standard deviations between two points that count as different


def jacobian_support(function: TorchFunction, points: ArrayLike) -> Bools:
    """The [d_x, d_z] entries of the Jacobian that are non-zero at some of the points.

    Args:
        function: maps a tensor [n, d_z] to [n, d_x], each row alone, with PyTorch's operations.
        points: [n, d_z], from the latents' domain.

    >>> points = np.random.default_rng(0).normal(size=(16, 2))
    >>> jacobian_support(lambda z: z.cumsum(dim=1).sin(), points).astype(int).tolist()
    [[1, 0], [1, 1]]
    """
    return (Probe(function, points).sampled_jacobians() != 0).any(axis=0)


def check_span(function: TorchFunction, points: ArrayLike) -> Check:
    """The generator's half of 1-ii: each Jacobian row, as z varies, spans all its parents.

    The other half, that the estimate's support loses nothing to cancellation, is a property of
    the estimator. No check on a generator can decide it.

    Args:
        function: maps a tensor [n, d_z] to [n, d_x], each row alone, with PyTorch's operations.
        points: [n, d_z], from the latents' domain; at least d_z of them.

    >>> points = np.random.default_rng(0).normal(size=(16, 2))
    >>> check_span(lambda z: z.cumsum(dim=1), points).witness
    {'row': 1, 'rank': 1, 'parents': [0, 1], 'deficient_rows': 1}
    """
    probe = Probe(function, points)
    count, latent_dim = probe.points.shape
    require(count >= latent_dim, f"the span check needs at least {latent_dim} points")
    deficient = []
    for row, gradients in enumerate(probe.sampled_jacobians().transpose(1, 0, 2)):
        parents = np.flatnonzero(gradients.any(axis=0))
        if len(parents) > 1:
            gradients = gradients[:, parents] / np.abs(gradients[:, parents]).max(axis=0)
            rank = int(np.linalg.matrix_rank(gradients, rtol=probe.tolerance))
            if rank < len(parents):
                deficient.append((row, rank, parents.tolist()))
    if not deficient:
        return Check(True, "sampled", f"every row's gradients at {count} points span its parents")
    row, rank, columns = deficient[0]
    return Check(
        False,
        "sampled",
        f"the gradients of x{row + 1} span {rank} of its {len(columns)} parents' directions "
        f"({len(deficient)} rows fall short)",
        {"row": row, "rank": rank, "parents": columns, "deficient_rows": len(deficient)},
    )


def check_invertible(
    function: TorchFunction, points: ArrayLike, *, progress: Progress | None = None
) -> Check:
    """Assumption 1-i: look for two points with one image, then for a singular Jacobian.

    A failure comes with its witness. A pass means only that the search found none.

    Args:
        function: maps a tensor [n, d_z] to [n, d_x], each row alone, with PyTorch's operations.
        points: [n, d_z], from the latents' domain; the search starts at each.
        progress: called with the share of the search that is done.

    >>> points = np.random.default_rng(0).normal(size=(16, 2))
    >>> check_invertible(lambda z: z**2, points).explanation
    'two different points have the same image'
    """
    probe = Probe(function, points)
    require(len(probe.points) >= 2, "the invertibility check needs at least 2 points")
    jacobians = probe.sampled_jacobians()
    if pair := _find_collision(probe, progress):
        witness = {"points": [point.tolist() for point in pair]}
        return Check(False, "sampled", "two different points have the same image", witness)
    ranks = np.linalg.matrix_rank(jacobians, rtol=probe.tolerance)
    worst = int(ranks.argmin())
    if ranks[worst] < probe.points.shape[1]:
        return Check(
            False,
            "sampled",
            f"the Jacobian has rank {ranks[worst]} at one point, so no inverse is smooth there",
            {"point": probe.points[worst].tolist(), "rank": int(ranks[worst])},
        )
    return Check(
        True,
        "sampled",
        f"a search from {len(probe.points)} points found no shared image and no singular Jacobian",
    )


def _find_collision(probe: Probe, progress: Progress | None) -> tuple[Floats, Floats] | None:
    """Solve g(z) = g(point) by Levenberg-Marquardt from another point, for all points at once."""
    points = probe.points.astype(np.float64)
    targets = probe.values(points)
    x_unit, z_unit = (np.where(a.std(axis=0) > 0, a.std(axis=0), 1) for a in (targets, points))
    z = np.roll(points, 1, axis=0)
    residual = (probe.values(z) - targets) / x_unit
    damping = np.full(len(z), _FIRST_DAMPING)
    for step in range(_SEARCH_STEPS):
        if progress:
            progress(step / _SEARCH_STEPS)
        jacobian = np.nan_to_num(probe.jacobians(z)) * z_unit / x_unit[:, None]
        normal = jacobian.mT @ jacobian + damping[:, None, None] * np.eye(z.shape[1])
        trial = z - z_unit * np.linalg.solve(normal, jacobian.mT @ residual[..., None])[..., 0]
        trial_residual = (probe.values(trial) - targets) / x_unit
        better = np.linalg.norm(trial_residual, axis=1) < np.linalg.norm(residual, axis=1)
        z[better], residual[better] = trial[better], trial_residual[better]
        damping = np.where(better, damping / _DAMPING_FACTOR, damping * _DAMPING_FACTOR)
        damping = np.clip(damping, *_DAMPING_RANGE)
    same_image = np.abs(residual).max(axis=1) < probe.tolerance
    distance = np.where(same_image, np.abs((z - points) / z_unit).max(axis=1), 0)
    farthest = int(distance.argmax())
    return (points[farthest], z[farthest]) if distance[farthest] > _DISTINCT else None
