"""The path that x takes as one latent runs through its values, and the faults that it shows.

Lengths are measured along the data, so a monotone map of a latent does not change them.
"""

import numpy as np

from identify.trust._probe import Probe
from theory_checks._types import Floats

_END = 0.1  # of the rows
_RESOLUTION = 0.01  # of a path's length
_MAYBE_TORN = 8  # a detour; intact latents of curved data reach about 5
_TINY = 1e-12


def pile_up(probe: Probe) -> float:
    """How many times as dense the rows are at an end of a latent as typically, at worst.

    Where g folds a latent, which breaks 1-i, they pile up at the crease. A uniform latent has 1.
    A torn latent is left out, since its ends are the fit's doing.
    """
    lengths = _lengths(probe.distances)[_detours(probe) <= _MAYBE_TORN]
    steps = round(_END * lengths.shape[1])
    spans = lengths[:, steps:] - lengths[:, :-steps]
    ratios = np.median(spans, axis=1) / (spans[:, [0, -1]].min(axis=1) + _TINY)
    return float(ratios.max(initial=0))


def detour(probe: Probe) -> dict[str, float]:
    """How many times as far two points are along a path as straight, for each block's worst pair.

    A latent that the fit has torn into pieces, or doubled back, reaches one x at distant values.
    """
    detours = _detours(probe)
    return {name: float(detours[part].max()) for name, part in probe.blocks.items()}


def _detours(probe: Probe) -> Floats:
    lengths = _lengths(probe.distances)
    along = np.abs(lengths[:, :, None] - lengths[:, None])
    straight = probe.distances + _RESOLUTION * lengths[:, -1, None, None] + _TINY
    return (along / straight).max(axis=(1, 2))


def _lengths(distances: Floats) -> Floats:
    """From each path's start, [d_z, steps]."""
    steps = distances.diagonal(offset=1, axis1=1, axis2=2)
    return np.pad(steps.cumsum(axis=1), [(0, 0), (1, 0)])
