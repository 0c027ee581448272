"""One draw of the whole data-generating process."""

import numpy as np
import torch

from generators._dataset import Dataset
from generators._label import verified_label
from generators._latents import LatentProcess
from generators._mixing import Mixing
from generators._settings import GeneratorSettings, Violation, settings_for
from generators._supports import sample_support
from theory_checks._common.errors import require
from theory_checks._support import Support
from theory_checks._types import Floats, Ints

MAX_VALUES = 100_000_000
_REFERENCE_POINTS = 3000
_CHUNK = 512  # points, so that g's intermediate arrays are never the size of the data set


class Generator:
    """Eq. 1-2 with a random support, g and latent process, all fixed by `seed`.

    One seed gives the same latents under every violation, so levels are compared in pairs.
    `g` is a differentiable PyTorch function, `support` its Jacobian's support, and `label` the
    result of checking the one against the other and against the assumptions.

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
    ) -> None:
        require(seed >= 0, f"the seed must not be negative, but is {seed}")
        self.settings = settings = settings or settings_for(support)
        self.violation = violation = violation or Violation()
        self.seed = seed
        if support is not None:
            _check_own_support(support, settings, violation)
        self.support = support or sample_support(settings, violation, self._rng(0))
        self._latents = LatentProcess(settings, self._rng(1))
        u, c, s_exogenous = self._latents.sample(_REFERENCE_POINTS, self._rng(2))
        z = np.hstack([c, self._latents.style(s_exogenous, c, u)])
        self.g = Mixing(self.support, settings, violation, z, self._rng(3))
        self.label = verified_label(
            self.g, self.support, violation, z, self._mix(z), own_support=support is not None
        )

    def sample(self, count: int, stream: int = 0) -> Dataset:
        """`count` samples. Different streams are independent draws from the same process."""
        check_sample_count(count, self.settings)
        rng = self._rng(4, stream)
        u, c, s_exogenous = self._latents.sample(count, rng)
        s = self._latents.style(s_exogenous, c, u)
        x = self._mix(np.hstack([c, s]))
        x += self.settings.noise * rng.standard_normal(x.shape)
        return Dataset(x=x, u=u, c=c, s=s, s_exogenous=s_exogenous)

    def counterfactual(self, c: Floats, u: Ints, s_exogenous: Floats) -> Floats:
        """The noiseless x that content c in domain u has under this exogenous style."""
        return self._mix(np.hstack([c, self._latents.style(s_exogenous, c, u)]))

    def _mix(self, z: Floats) -> Floats:
        return torch.cat([self.g(part) for part in torch.tensor(z).split(_CHUNK)]).numpy()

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
    shape = (support.observed_dim, support.content_dim, support.style_dim)
    require(
        shape == (settings.observed_dim, settings.content_dim, settings.style_dim),
        "the support has {} rows, {} content and {} style columns, which the settings "
        "contradict".format(*shape),
    )
    require(
        settings.content_rows is None and settings.style_rows is None,
        "content-rows and style-rows describe a sampled support, not your own",
    )
    require(
        violation.violate not in ("iii", "2"),
        f"violating {violation.violate} changes the support, so it cannot be done to your own; "
        "give a support that breaks it instead",
    )
