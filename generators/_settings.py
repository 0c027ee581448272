"""What a generator looks like, and which assumption it breaks."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from generators._families import FAMILIES
from generators._lexicon import CONTENT_DIM, GRADES, SLOTS
from theory_checks._common.errors import require
from theory_checks._common.options import option, validate_options
from theory_checks._support import Support

Assumption = Literal["none", "i", "ii", "iii", "2"]
DEFAULT_CURVATURE = 0.2
SPRITES_HAVE_A_SUPPORT = "sprites have a support of their own, and cannot take another"
_DEFAULT_OBSERVED_DIM, _MAX_OBSERVED_DIM = 32, 1024
_DEFAULT_IMAGE_SIZE = 16
_MAX_SPRITE_LATENTS = 4  # of each kind: the scene's properties, and the corners
LANGUAGE = "language"
_OF_THE_LANGUAGE = {"content_dim": CONTENT_DIM, "style_dim": 1, "observed_dim": SLOTS}
_ONLY_FOR = {
    "curvature": "curved",
    "image_size": "sprites",
    "channels": "sprites",
    "word_orders": LANGUAGE,
    "lengths": LANGUAGE,
}
_WITHOUT_LINEAR_PART = ("curved", "mlp", "sprites", LANGUAGE)
_OF_A_SAMPLED_SUPPORT = ("content_rows", "style_rows", "content_support", "certified")


@dataclass(frozen=True, kw_only=True)
class GeneratorSettings:
    """The process of Eq. 1-2: c ~ p(c|u), s = g_s(s̃; c, u), x = g(c, s) + noise.

    Each field is a flag of `python -m generators`, and is described beside its default.

    >>> GeneratorSettings(family="tanh", content_dim=3).latent_dim
    5
    """

    family: str = option("sine", "the form of g", registry=FAMILIES)
    content_dim: int = option(4, "content latents", low=1, high=32)
    style_dim: int = option(2, "style latents", low=1, high=12)
    observed_dim: int = option(
        _DEFAULT_OBSERVED_DIM,
        f"observed dimensions, at most {_MAX_OBSERVED_DIM}; for sprites the image sets them",
        low=2,
    )
    domains: int = option(4, "values of u", low=1, high=1000)
    content_rows: int | None = option(
        None,
        "rows that each content latent influences (default: 5/8 of all, or more if needed)",
        low=1,
    )
    style_rows: int | None = option(
        None, "rows that each style latent influences (default: 3/16 of all)", low=1
    )
    dependence: float = option(
        0.4, "share of style's variance within a domain that content explains", low=0, high=0.95
    )
    domain_shift: float = option(0.5, "how far domains differ; 0 makes them alike", low=0, high=3)
    nonlinearity: float | None = option(
        None,
        "share of x's variance that no linear map of z explains (default: 0.25 where reachable)",
        low=0.01,
        high=0.8,
    )
    noise: float = option(0.0, "observation noise, in standard deviations of x", low=0, high=10)
    curvature: float | None = option(
        None,
        "for curved: share of z's variance that no linear map of x explains, from 0.1 (mild) to "
        f"0.5 (strong) (default: {DEFAULT_CURVATURE})",
        low=0.1,
        high=0.5,
        version_1=None,
    )
    content_support: Literal["random", "shared", "dense"] = option(
        "random",
        "content's rows: each column's own, one set for all columns, or 7/8 of all rows",
        version_1="random",
    )
    certified: Literal["yes", "no"] = option(
        "yes",
        "whether the support meets conditions (A) and (B), where the sizes allow",
        version_1="yes",
    )
    columns: Literal["plain", "skewed", "heavy-tailed"] = option(
        "plain", "a monotone map of each column, applied after the noise", version_1="plain"
    )
    image_size: int | None = option(
        None,
        f"for sprites: pixels along each side (default: {_DEFAULT_IMAGE_SIZE})",
        low=16,
        high=64,
        version_1=None,
    )
    channels: int | None = option(
        None, "for sprites: 1 for grey or 3 for colour (default: 1)", version_1=None
    )
    word_orders: int | None = option(
        None,
        "for language: orders of the words, among which content chooses (default: 1)",
        low=1,
        high=GRADES,
        version_1=None,
    )
    lengths: int | None = option(
        None,
        "for language: lengths of a sentence, among which content chooses (default: 1)",
        low=1,
        high=GRADES,
        version_1=None,
    )

    def __post_init__(self) -> None:
        validate_options(self)
        if self.family == LANGUAGE:
            self._fit_to_language()
        for name, family in _ONLY_FOR.items():
            require(
                getattr(self, name) is None or self.family == family,
                f"{_flag(name)} applies to the family {family}, not {self.family}",
            )
        require(
            self.nonlinearity is None or self.family not in _WITHOUT_LINEAR_PART,
            f"nonlinearity applies to families with a linear part, not {self.family}",
        )
        require(
            self.content_rows is None or self.content_support != "dense",
            "dense content has 7/8 of the rows, so it excludes content-rows",
        )
        if self.image_shape:
            self._fit_to_image(math.prod(self.image_shape))
        else:
            require(
                self.observed_dim <= _MAX_OBSERVED_DIM,
                f"observed-dim must be at most {_MAX_OBSERVED_DIM}, not {self.observed_dim}",
            )
        require(
            self.observed_dim >= self.latent_dim,
            f"g cannot be invertible with {self.latent_dim} latents and only "
            f"{self.observed_dim} observed dimensions",
        )

    @property
    def latent_dim(self) -> int:
        return self.content_dim + self.style_dim

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """(height, width, channels), if a row of x is an image flattened in that order."""
        if self.family != "sprites":
            return None
        size = self.image_size or _DEFAULT_IMAGE_SIZE
        return size, size, self.channels or 1

    def refuse_support_settings(self, other_support: str) -> None:
        """For a support that is not sampled, which `other_support` names in the message."""
        for name in _OF_A_SAMPLED_SUPPORT:
            require(
                getattr(self, name) == getattr(GeneratorSettings, name),
                f"{_flag(name)} describes a sampled support, not {other_support}",
            )

    def _fit_to_language(self) -> None:
        self.refuse_support_settings("that of the language")
        require(
            not self.noise and self.columns == "plain", "noise and columns do not apply to words"
        )
        for name, size in _OF_THE_LANGUAGE.items():
            given = getattr(self, name)
            _require_language_size(
                name, size if given == getattr(GeneratorSettings, name) else given
            )
            object.__setattr__(self, name, size)

    def _fit_to_image(self, values: int) -> None:
        require(self.channels in (None, 1, 3), f"channels must be 1 or 3, not {self.channels}")
        self.refuse_support_settings("that of sprites")
        require(
            max(self.content_dim, self.style_dim) <= _MAX_SPRITE_LATENTS,
            f"sprites can draw at most {_MAX_SPRITE_LATENTS} content and {_MAX_SPRITE_LATENTS} "
            f"style latents, not {self.content_dim} and {self.style_dim}",
        )
        require(
            self.observed_dim in (_DEFAULT_OBSERVED_DIM, values),
            f"these sprites have {values} observed dimensions, not {self.observed_dim}; set "
            "image-size and channels instead",
        )
        object.__setattr__(self, "observed_dim", values)


def _require_language_size(name: str, given: int) -> None:
    size = _OF_THE_LANGUAGE[name]
    require(given == size, f"the language's {_flag(name)} is always {size}, not {given}")


def _flag(name: str) -> str:
    return name.replace("_", "-")


@dataclass(frozen=True)
class Violation:
    """One broken assumption. Any degree above 0 breaks it, and 1 breaks it badly.

    | violate | at degree d                                                              |
    |---------|--------------------------------------------------------------------------|
    | i       | g folds the lowest d/2 of c1, and of s1, onto the rest                   |
    | ii      | a share d of the rows with several parents is linear                     |
    | iii     | style columns outgrow content columns by d times the intact margin       |
    | 2       | in a share d of content-style pairs, the content column holds the style  |

    >>> Violation("iii", degree=0)
    Violation(violate='none', degree=0.0)
    """

    violate: Assumption = option("none", "the assumption to break")
    degree: float = option(1.0, "how badly, from 0 (not at all) to 1", low=0, high=1)

    def __post_init__(self) -> None:
        validate_options(self)
        if self.violate == "none" or self.degree == 0:
            object.__setattr__(self, "violate", "none")
            object.__setattr__(self, "degree", 0.0)

    def degree_of(self, assumption: Assumption) -> float:
        return self.degree if self.violate == assumption else 0.0


def settings_for(support: Support | None, **options: Any) -> GeneratorSettings:
    """Settings whose dimensions, unless given, are those of the user's own support."""
    if options.get("family") == LANGUAGE:
        require(support is None, "the language has a support of its own, and cannot take another")
        for name in _OF_THE_LANGUAGE.keys() & options.keys():
            _require_language_size(name, options[name])
    if support is None:
        settings = GeneratorSettings(**options)
        # The settings cannot tell a default that was typed from one that was not.
        require(
            options.get("observed_dim", settings.observed_dim) == settings.observed_dim,
            "sprites take their observed dimensions from image-size and channels",
        )
        return settings
    require(options.get("family") != "sprites", SPRITES_HAVE_A_SUPPORT)
    names = ("observed_dim", "content_dim", "style_dim")
    return GeneratorSettings(**({name: getattr(support, name) for name in names} | options))
