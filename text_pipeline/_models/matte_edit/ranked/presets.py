"""How hard each search tries. Nothing here imports PyTorch."""

from typing import NamedTuple

CLASSIC, FAST, CAREFUL = "classic", "fast", "careful"
SEARCHES = (FAST, CAREFUL, CLASSIC)
PRESET = "search preset"  # a key of a run's extras; release 0.1.0 wrote none, and meant classic
DEFAULT_REVIEWER = "HuggingFaceTB/SmolLM2-135M"


class Effort(NamedTuple):
    plans: int  # passes of the backbone with gaps, at most
    phrases: int  # from each shortlist of a gap
    width: int  # drafts that get another fill, in a round
    fills: int  # that they may get
    reviewed: int  # drafts that the pretrained models read
    reach: float = 1.5  # at strength 1, the logits that a unit of the words' opinion is worth
    keep: float = 2.0  # and those that a change of one logit in C_o costs


EFFORTS = {
    FAST: Effort(plans=1, phrases=5, width=2, fills=10, reviewed=0),
    CAREFUL: Effort(plans=4, phrases=6, width=5, fills=24, reviewed=8),
}
