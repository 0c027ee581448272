"""The signs that take a pass of the backbone for each draft."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from text_pipeline._models.matte_edit.drafts import Draft
from text_pipeline._models.matte_edit.model import EditModel
from text_pipeline._models.matte_edit.reader import Reader
from theory_checks._types import Floats

_OPINIONS = (-1.5, 1.5)


class ReviewSigns(NamedTuple):
    """Each is an array over drafts."""

    state_opinion: Floats  # the reader's, by the backbone's state
    state_shift: Floats  # the same, less the source's
    flaws: Floats  # the proofreader's, on a logarithmic scale
    added_flaws: Floats


def review(
    model: EditModel,
    reader: Reader,
    drafts: Sequence[Draft],
    sources: Sequence[Draft],
    rows: list[int],
) -> ReviewSigns:
    """`rows` has the place of each draft's source."""
    states, _, words = model.backbone.read([draft.keys for draft in [*sources, *drafts]])
    opinions = reader.by_state(model.standardised(states)).clip(*_OPINIONS)
    flaws, own = np.log1p(model.proofreader.flaws(words)), slice(len(sources), None)
    return ReviewSigns(
        state_opinion=opinions[own],
        state_shift=opinions[own] - opinions[rows],
        flaws=flaws[own],
        added_flaws=flaws[own] - flaws[rows],
    )
