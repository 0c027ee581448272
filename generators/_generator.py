"""One draw of the whole data-generating process."""

import numpy as np
import torch

from generators._dataset import Dataset
from generators._label import verified_label
from generators._latents import LatentProcess
from generators._mixing import Mixing
from generators._settings import (
    LANGUAGE,
    SPRITES_HAVE_A_SUPPORT,
    GeneratorSettings,
    Violation,
    settings_for,
)
from generators._sprite_support import sprite_support
from generators._supports import sample_support
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import Progress, part_of
from theory_checks._support import Support
from theory_checks._types import Floats, Ints

MAX_VALUES = 100_000_000
_REFERENCE_POINTS, _REFERENCE_IMAGES = 3000, 1000
_SUPPORT, _LATENTS, _REFERENCE, _MIXING, _SAMPLES = range(5)  # a seed's random streams
_DRAWING = 0.25  # of the time to build a generator; checking takes the rest
_CHUNK = 512  # points, so that g's intermediate arrays are never the size of the data set


class Generator:
    """Eq. 1-2 with a random support, g and latent process, all fixed by `seed`.

    One seed gives the same latents under every violation, so levels are compared in pairs.
    `g` is a differentiable PyTorch function, `support` its Jacobian's support, and `label` the
    result of checking the one against the other and against the assumptions.

    Args:
        settings: the sizes and the family; by default the usual ones, or those of `support`.
        violation: the assumption to break, if any.
        seed: fixes the support, g, the latent process and every sample.
        support: your own, in place of a random one.
        progress: called with the share of the work that is done.

    >>> generator = Generator(violation=Violation("iii"), seed=0)
    >>> generator.sample(100).x.shape, generator.label.assumptions_hold
    ((100, 32), False)
    """

    def __init__(
        self,
        settings: GeneratorSettings | None = None,
        violation: Violation | None = None,
        *,
        seed: int = 0,
        support: Support | None = None,
        progress: Progress | None = None,
    ) -> None:
        require(seed >= 0, f"the seed must not be negative, but is {seed}")
        self.settings = settings = settings or settings_for(support)
        require(
            settings.family != LANGUAGE,
            "the family language has no smooth g; run it with python -m identify.sweep",
        )
        self.violation = violation = violation or Violation()
        self.seed = seed
        if support is not None:
            _check_own_support(support, settings, violation)
        draw_support = sprite_support if settings.image_shape else sample_support
        self.support = support or draw_support(settings, violation, self._rng(_SUPPORT))
        self._latents = LatentProcess(settings, self._rng(_LATENTS))
        points = _REFERENCE_IMAGES if settings.image_shape else _REFERENCE_POINTS
        u, c, s_exogenous = self._latents.sample(points, self._rng(_REFERENCE))
        z = np.hstack([c, self._latents.style(s_exogenous, c, u)])
        drawing, checking = part_of(progress, 0, _DRAWING), part_of(progress, _DRAWING, 1)
        self.g = Mixing(self.support, settings, violation, z, self._rng(_MIXING), drawing)
        x, is_own = self._mix(z), support is not None
        # A monotone map of each column changes no assumption, but would hinder the searches.
        g = self.g.standardised
        self.label = verified_label(g, self.support, violation, z, x, is_own, checking)

    @property
    def is_analytic(self) -> bool:
        """Whether g is analytic, as Theorem B assumes."""
        return self.g.is_analytic

    def sample(self, count: int, stream: int = 0, *, progress: Progress | None = None) -> Dataset:
        """`count` samples. Different streams are independent draws from the same process."""
        check_sample_count(count, self.settings)
        rng = self._rng(_SAMPLES, stream)
        u, c, s_exogenous = self._latents.sample(count, rng)
        s = self._latents.style(s_exogenous, c, u)
        x = self._mix(np.hstack([c, s]), progress, noise_from=rng)
        return Dataset(x=x, u=u, c=c, s=s, s_exogenous=s_exogenous)

    def counterfactual(
        self, c: Floats, u: Ints, s_exogenous: Floats, *, progress: Progress | None = None
    ) -> Floats:
        """The noiseless x, [n, d_x], that content has in its domain under an exogenous style.

        Args:
            c, u, s_exogenous: [n, d_c], [n] and [n, d_s], as in a `Dataset`.
        """
        return self._mix(np.hstack([c, self._latents.style(s_exogenous, c, u)]), progress)

    def to_pixels(self, x: Floats) -> Floats:
        """Rows of x, or reconstructions of them, as images: [n, height, width, channels] in 0..1.

        >>> generator = Generator(GeneratorSettings(family="sprites"))
        >>> generator.to_pixels(generator.sample(5).x).shape
        (5, 16, 16, 1)
        """
        shape, width = self.settings.image_shape, self.settings.observed_dim
        if shape is None:
            raise InputError(f"the family {self.settings.family} does not draw images")
        require(np.shape(x)[1:] == (width,), f"x must be [n, {width}], not {list(np.shape(x))}")
        pixels = self.g.in_family_units(torch.tensor(np.asarray(x, dtype=np.float64)))
        return pixels.clamp(0, 1).reshape(-1, *shape).numpy()

    def _mix(
        self,
        z: Floats,
        progress: Progress | None = None,
        noise_from: np.random.Generator | None = None,
    ) -> Floats:
        x = np.empty((len(z), self.settings.observed_dim))
        for start in range(0, len(z), _CHUNK):
            part = self.g.standardised(torch.tensor(z[start : start + _CHUNK]))
            if noise_from and self.settings.noise:
                part += self.settings.noise * torch.tensor(noise_from.standard_normal(part.shape))
            x[start : start + _CHUNK] = self.g.columns.apply(part).numpy()
            if progress:
                progress((start + len(part)) / len(z))
        return x

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=purpose))


def check_sample_count(count: int, settings: GeneratorSettings) -> None:
    require(count >= 1, f"need at least one sample, not {count}")
    require(
        count * settings.observed_dim <= MAX_VALUES,
        f"{count:,} samples of {settings.observed_dim} dimensions pass the limit of "
        f"{MAX_VALUES:,} values",
    )


def _check_own_support(support: Support, settings: GeneratorSettings, violation: Violation) -> None:
    require(settings.image_shape is None, SPRITES_HAVE_A_SUPPORT)
    shape = (support.observed_dim, support.content_dim, support.style_dim)
    require(
        shape == (settings.observed_dim, settings.content_dim, settings.style_dim),
        "the support has {} rows, {} content and {} style columns, which the settings "
        "contradict".format(*shape),
    )
    settings.refuse_support_settings("your own")
    require(
        violation.violate not in ("iii", "2"),
        f"violating {violation.violate} changes the support, so it cannot be done to your own; "
        "give a support that breaks it instead",
    )
