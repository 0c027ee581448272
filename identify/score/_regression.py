"""Held-out R² of a flexible regression. Deterministic, so that scores repeat exactly."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from theory_checks._types import Floats

_MAX_FIT_ROWS, _MAX_TEST_ROWS = 6000, 20000
_FIT_SHARE = 0.6
_RIDGES = 10.0 ** np.arange(-9, 3)
_ROWS_TO_A_RIDGE = 1000  # a ridge is per this many fitted rows
_SQUARED_WIDTHS = (0.15, 1.5)  # per input dimension, after whitening
_BUMPS_TO_A_DIMENSION, _MOST_BUMPS, _ROWS_TO_A_BUMP = 80, 400, 3
_LINEAR_SCALE = 3  # beside the bumps, so that the ridge shrinks the linear part less


def varying(values: Floats) -> Floats:
    """The columns that are not constant up to rounding, standardised."""
    # Scaling by a power of two is exact, and keeps the squares of values like 1e200 finite.
    _, exponents = np.frexp(np.abs(values).max(axis=0))
    values = np.ldexp(values, -exponents)
    spread = values.std(axis=0)
    keep = spread > 1e-14 * np.abs(values).max(axis=0)
    return (values[:, keep] - values[:, keep].mean(axis=0)) / spread[keep]


class Regression:
    """Ridge on `inputs`, [n, d], and on Gaussian bumps over them, ready for any targets.

    Its ridge, bump width and view of the inputs (as given, or by rank) are chosen for each target
    column by leave-one-out error on the fitting rows.
    """

    def __init__(self, inputs: Floats) -> None:
        order = np.random.default_rng(0).permutation(len(inputs))
        self._fitted = min(_MAX_FIT_ROWS, round(_FIT_SHARE * len(order)))
        self._order = order[: self._fitted + _MAX_TEST_ROWS]
        inputs = varying(inputs[self._order])
        feature_sets = _feature_sets(inputs, self._fitted) if inputs.size else ()
        self._ridges = [_Ridge(features, self._fitted) for features in feature_sets]

    def held_out_r2(self, *targets: Floats) -> list[float]:
        """For each target block, the mean over its columns of R², floored at 0.

        A constant column says nothing, so it is left out; a block with no other column scores 0.
        """
        blocks = [varying(target[self._order]) for target in targets]
        columns = np.hstack(blocks)
        if not self._ridges or not columns.size:
            return [0.0] * len(targets)
        known, unknown = columns[: self._fitted], columns[self._fitted :]
        fits = [ridge.fit(known) for ridge in self._ridges]
        errors, predictions = map(np.array, zip(*fits, strict=True))
        best = np.take_along_axis(predictions, errors.argmin(axis=0)[None, None], axis=0)[0]
        # One wild extrapolation should not outweigh thousands of good predictions.
        margin = np.ptp(known, axis=0) / 2
        best = best.clip(known.min(axis=0) - margin, known.max(axis=0) + margin)
        r2 = 1 - ((best - unknown) ** 2).mean(axis=0) / np.maximum(unknown.var(axis=0), 1e-300)
        by_block = np.split(r2.clip(min=0), np.cumsum([block.shape[1] for block in blocks])[:-1])
        return [float(block.mean()) if block.size else 0.0 for block in by_block]


class _Ridge:
    """The part of a ridge regression that does not depend on the targets."""

    def __init__(self, features: Floats, fitted: int) -> None:
        features -= features[:fitted].mean(axis=0)
        eigenvalues, self._basis = np.linalg.eigh(features[:fitted].T @ features[:fitted])
        self._rotated = features[:fitted] @ self._basis
        self._held_out = features[fitted:].copy()
        ridges = _RIDGES * fitted / _ROWS_TO_A_RIDGE
        self._shrink = 1 / (eigenvalues.clip(min=0)[:, None] + ridges)
        self._leverage = (self._rotated**2 @ self._shrink + 1 / fitted).clip(max=1 - 1e-9)

    def fit(self, known: Floats) -> tuple[Floats, Floats]:
        """Leave-one-out error and predictions for the other rows, at each column's best ridge."""
        mean = known.mean(axis=0)
        weights = self._shrink[:, :, None] * (self._rotated.T @ (known - mean))[:, None]
        residuals = np.tensordot(self._rotated, weights, 1) - (known - mean)[:, None]
        errors = ((residuals / (1 - self._leverage)[:, :, None]) ** 2).mean(axis=0)
        chosen = np.take_along_axis(weights, errors.argmin(axis=0)[None, None], axis=1)[:, 0]
        return errors.min(axis=0), self._held_out @ (self._basis @ chosen) + mean


def _feature_sets(inputs: Floats, fitted: int) -> Iterator[Floats]:
    # Ranks undo any monotone warp of a coordinate; the raw view keeps linear mixtures linear.
    for view in (inputs, ndtri(rankdata(inputs, axis=0) / (len(inputs) + 1))):
        view = _whiten(view)
        dim = view.shape[1]
        centres = view[: min(_BUMPS_TO_A_DIMENSION * dim, _MOST_BUMPS, fitted // _ROWS_TO_A_BUMP)]
        distances = (view**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * view @ centres.T
        for squared_width in _SQUARED_WIDTHS:
            yield np.hstack([_LINEAR_SCALE * view, np.exp(distances / (-2 * squared_width * dim))])


def _whiten(values: Floats) -> Floats:
    left, singular, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    # Below float32's precision a direction is rounding error, which whitening would magnify.
    return left[:, singular > 1e-6 * singular[0]] * np.sqrt(len(values))
