"""The settings of matte-edit's training and of its searches. Nothing here imports PyTorch."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from identify.matte._settings import MatteSettings
from text_pipeline._core.model import DEFAULT_BACKBONE
from theory_checks._common.errors import require
from theory_checks._common.options import option, validate_options

EDIT_MODEL, QUICK = "matte-edit", "quick"
FAST, CAREFUL, THOROUGH = "fast", "careful", "thorough"
CIVIL = "civil"  # the kind of style that lacks rude words, and its ranker
SEARCHES = (CAREFUL, FAST, THOROUGH)
WRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"  # of thorough: 3.4 GB, and its ranker fits no other

_QUICK_SETTINGS: dict[str, Any] = {"total_sample": 5000, "views": 1, "spoilt": 2000, "steps": 100}
_LEAST_SAMPLE = 15


@dataclass(frozen=True, kw_only=True)
class EditSettings:
    """The settings of matte-edit, the default model. `train --help` explains each.

    The run keeps a copy of the backbone (330 MB), and so works offline. A backbone that was
    trained on sentiment labels, as T5 was, would bring them into the model.

    >>> EditSettings(sample=2000, steps=500).style_dim
    32
    """

    backbone: str = option(DEFAULT_BACKBONE, "a masked language model, by name or folder")
    seed: int = option(0, "of the weights, the batches and the noise", low=0, high=2**31)
    sample: int = option(15_000, "sentences of a domain that the backbone reads", low=15)
    total_sample: int | None = option(
        None, "the most that it reads of all domains together", low=15, version_1=None
    )
    views: int = option(2, "times that each is read with other spans hidden", low=1, high=100)
    spoilt: int = option(12_000, "corrupted sentences that the proofreader learns from", low=10)

    content_dim: int = option(16, "d_c", low=1, high=256)
    style_dim: int = option(32, "d_s", low=1, high=256)
    flow: Literal["causal", "independent", "standard"] = option(
        "causal", "r_s(s; u, c); r_s(s; u); or no flow"
    )
    domain_embedding: Literal["own", "shared"] = option("own", "shared hides u from the flows")
    lambda_sparsity: float = option(0.01, "weight of L_sparsity", low=0)
    lambda_partial: float = option(1.0, "weight of L_partial", low=0)

    steps: int = option(2000, "training steps", low=1)
    batch_size: int = option(128, "sentences a step", low=2, high=65536)
    learning_rate: float = option(3e-3, "AdamW's peak learning rate", low=1e-8)

    def __post_init__(self) -> None:
        validate_options(self)

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "EditSettings":
        """The preset "quick", which trains in minutes, with any fields changed."""
        require(name == QUICK, f"the only preset of {EDIT_MODEL} is {QUICK}, not {name!r}")
        return cls(**_QUICK_SETTINGS | changes)

    def sample_of(self, domains: int) -> int:
        """The sentences that are read of each."""
        if self.total_sample is None:
            return self.sample
        return min(self.sample, max(_LEAST_SAMPLE, self.total_sample // domains))


def matte_settings(settings: EditSettings, domains: int, phrases: int) -> MatteSettings:
    return MatteSettings(
        content_dim=settings.content_dim,
        style_dim=settings.style_dim,
        domains=domains,
        flow_width=64,
        prior=settings.flow,
        # For each output, so that a weight means the same whatever the number of phrases.
        lambda_sparsity=settings.lambda_sparsity / phrases,
        lambda_partial=settings.lambda_partial / phrases,
        partial_share=0.2,
        jacobian_samples=2,
    )


class Effort(NamedTuple):
    """How hard a search tries. The prices were set by trial on Yelp's validation sentences."""

    plans: int  # passes of the backbone with gaps, at most
    phrases: int  # from each shortlist of a gap
    width: int  # drafts that get another fill, in a round
    fills: int  # that they may get
    reviews: bool  # whether the backbone reads the best drafts
    reach: float  # at strength 1, the logits that a nat of reaching the style is worth
    thrift: float  # those that each edit costs, and each word that it removes
    keep: float = 5.0  # and those that a unit of a guided style's `kept` costs


EFFORTS = {
    FAST: Effort(plans=1, phrases=5, width=4, fills=16, reviews=False, reach=18.0, thrift=1.3),
    CAREFUL: Effort(plans=4, phrases=10, width=10, fills=48, reviews=True, reach=18.0, thrift=1.3),
}
EFFORTS[THOROUGH] = EFFORTS[CAREFUL]  # it starts so, and then has prices of its own


@dataclass(frozen=True, kw_only=True)
class Switches:
    """The parts of a transfer that the ablation turns off. Every search obeys them."""

    intervene: bool = True  # if not, the decoder gets the source's own z
    push: float = 3.0  # s̃ goes this many times as far as the style's end; 0 is midway
    flaws: float = 1.0  # the share of the proofreader's findings that reaches the ranker
    rules: bool = True  # if not, the decoder also edits tense and rudeness
