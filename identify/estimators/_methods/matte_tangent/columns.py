"""The columns that the method works on: a few of wide data, with tamed tails and muted noise."""

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn

from theory_checks._types import Bools, Floats, Ints

MOST_TAKEN_WHOLE = 96
_FEWEST_CHOSEN, _CHOSEN_FOR_A_LATENT = 64, 6
_ROWS_TO_COMPARE = 512
_LEVELS = np.linspace(0.002, 0.998, 250)
_NORMAL_ENOUGH = 0.96  # correlation of a column's quantiles with a Gaussian's
_GOOD_WARP = 0.995  # share of the best warp's correlation that a milder one must keep
_FEWEST_VALUES = 50  # distinct quantiles; with fewer, a column is a count or a category
_WIDTHS = 2.0 ** np.arange(1, -7, -1)  # in interquartile ranges, the mildest first
_BEYOND_THE_ENDS = np.array([0.01, 0.03, 0.1, 0.3, 1.0])
# A column that is unrelated to the rest is shrunk, so that it gets a latent only if one is spare.
_LEAST_EXPLAINED, _MOST_EXPLAINED = 0.02, 0.3
_LONE_SCALE, _RIDGE = 0.15, 1e-6
_LARGEST_ARGUMENT = 30  # of sinh, which keeps its square within float32


def working_width(observed_dim: int, latent_dim: int) -> int:
    if observed_dim <= MOST_TAKEN_WHOLE:
        return observed_dim
    return min(observed_dim, max(_FEWEST_CHOSEN, _CHOSEN_FOR_A_LATENT * latent_dim))


def choose_columns(x: Tensor, count: int) -> tuple[Ints, Ints]:
    """One typical column from each of `count` clusters, and how many columns each stands for."""
    if count == x.shape[1]:
        return np.arange(count), np.ones(count, dtype=np.int64)
    from sklearn.cluster import KMeans  # takes a second, which loading is spared

    # Ranks, so that columns cluster by what moves them and not by their tails.
    profiles = x[:_ROWS_TO_COMPARE].cpu().argsort(dim=0, stable=True).argsort(dim=0).T.numpy()
    distinct = len(np.unique(profiles, axis=0))
    clusters = KMeans(min(count, distinct), n_init=1, random_state=0)
    distances = clusters.fit_transform(profiles.astype(np.float32))
    chosen = np.resize(distances.argmin(axis=0), count)
    return chosen, np.bincount(clusters.labels_, minlength=count)


class Warp(nn.Module):
    """y = asinh((x − origin) / width), standardised, for columns that are far from Gaussian.

    It is a logarithm for an origin beyond one end, and it shrinks both tails for one in the middle.
    A monotone map of a column leaves the support as it is. Unlike normal scores, this one is
    smooth, and leaves alone the bounded columns whose ends normal scores would stretch.
    """

    is_bent: Tensor
    origin: Tensor
    width: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("is_bent", torch.zeros(columns, dtype=torch.bool))
        for name, value in (("origin", 0.0), ("width", 1.0), ("centre", 0.0), ("scale", 1.0)):
            self.register_buffer(name, torch.full((columns,), value))

    def fit(self, x: Tensor) -> None:
        quantiles = np.quantile(x.double().cpu().numpy(), _LEVELS, axis=0).T
        bends = [_bend(column) for column in quantiles]
        self.is_bent.copy_(torch.tensor([bend is not None for bend in bends]))
        origins, widths = torch.tensor([bend or (0.0, 1.0) for bend in bends]).T
        self.origin.copy_(origins)
        self.width.copy_(widths)
        y = self._bent(x)
        self.centre.copy_(y.mean(dim=0))
        self.scale.copy_(torch.where(y.std(dim=0) > 0, y.std(dim=0), 1))
        is_lone = _is_lone(self(x).double().cpu().numpy())
        self.scale[torch.from_numpy(is_lone).to(x.device)] /= _LONE_SCALE

    def forward(self, x: Tensor) -> Tensor:
        return (self._bent(x) - self.centre) / self.scale

    def inverse(self, y: Tensor) -> Tensor:
        y = y * self.scale + self.centre
        straight = self.origin + self.width * y.clamp(-_LARGEST_ARGUMENT, _LARGEST_ARGUMENT).sinh()
        return torch.where(self.is_bent, straight, y)

    def _bent(self, x: Tensor) -> Tensor:
        return torch.where(self.is_bent, ((x - self.origin) / self.width).asinh(), x)


def _is_lone(y: Floats) -> Bools:
    """Whether the other columns and their squares tell next to nothing about each column."""
    count, columns = y.shape
    features = np.hstack([y, np.square(np.tanh(y))])
    features -= features.mean(axis=0)
    covariance = features.T @ features / count + _RIDGE * np.eye(2 * columns)
    precision, own = np.linalg.inv(covariance), np.arange(2 * columns).reshape(2, -1).T
    pairs = own[:, :, None], own[:, None]
    # The share of a column, or of its square, that is left given the other columns' features.
    left = np.linalg.inv(precision[pairs]) / covariance[pairs].diagonal(axis1=1, axis2=2)[:, None]
    by_chance = 2 * columns / count
    explained = 1 - left.diagonal(axis1=1, axis2=2).min(axis=1)
    return explained < min(_LEAST_EXPLAINED + by_chance, _MOST_EXPLAINED)


def _bend(quantiles: Floats) -> tuple[float, float] | None:
    """The origin and width of the mildest warp that is about as Gaussian as any."""
    low, median, high = np.quantile(quantiles, [0.25, 0.5, 0.75])
    if low == high or len(np.unique(quantiles)) < _FEWEST_VALUES:
        return None
    plain = _normality(quantiles)
    if plain >= _NORMAL_ENOUGH:
        return None
    gaps = (high - low) * _BEYOND_THE_ENDS
    origins = np.array([median, low, high, *(quantiles[0] - gaps), *(quantiles[-1] + gaps)])
    widths = (high - low) * _WIDTHS
    fits = _normality(np.arcsinh((quantiles - origins[:, None]) / widths[:, None, None]))
    if _GOOD_WARP * fits.max() <= plain:
        return None
    width = np.argmax(fits.max(axis=1) >= _GOOD_WARP * fits.max())
    return float(origins[fits[width].argmax()]), float(widths[width])


def _normality(quantiles: Floats) -> Floats:
    gaussian = ndtri(_LEVELS)
    centred = quantiles - quantiles.mean(axis=-1, keepdims=True)
    return centred @ gaussian / np.linalg.norm(centred, axis=-1) / np.linalg.norm(gaussian)
