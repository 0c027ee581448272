"""The signs that take pretrained models: a language model's reading, and the backbone's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from text_pipeline._models.matte_edit.drafts import Draft
from text_pipeline._models.matte_edit.model import EditModel
from text_pipeline._models.matte_edit.ranked.reviewer import Reviewer
from text_pipeline._models.matte_edit.reader import Reader
from theory_checks._types import Floats

_USUAL_NATS = 6.0  # of a word that fits
_OPINIONS = (-1.5, 1.5)


class ReviewSigns(NamedTuple):
    added_nats: float
    harm: float  # the nats that the kept words have lost
    worst_harm: float
    worst_written: float  # the excess nats of the most surprising new word
    state_opinion: float  # the reader's, by the backbone's state
    state_shift: float  # the same, less the source's
    flaws: float  # the proofreader's, on a logarithmic scale
    added_flaws: float


REVIEW_SIGNS = ReviewSigns._fields


def review_signs(
    model: EditModel, reader: Reader, reviewer: Reviewer, source: Draft, drafts: Sequence[Draft]
) -> Floats:
    """[drafts, ReviewSigns]."""
    sentences = [source.keys, *(draft.keys for draft in drafts)]
    nats = reviewer.word_nats(sentences)
    states, _, words = model.backbone.read(sentences)
    opinions = reader.by_state(model.standardised(states)).clip(*_OPINIONS)
    flaws = np.log1p(model.proofreader.flaws(words))
    found = []
    for row, draft in enumerate(drafts, 1):
        origins = list(zip(nats[row], [*draft.origins, len(source.keys)], strict=True))
        harms = [max(own - nats[0][origin], 0) for own, origin in origins if origin is not None]
        written = [own for own, origin in origins if origin is None]
        signs = ReviewSigns(
            added_nats=nats[row].sum() - nats[0].sum(),
            harm=sum(harms),
            worst_harm=max(harms),
            worst_written=max([*written, _USUAL_NATS]) - _USUAL_NATS,
            state_opinion=opinions[row],
            state_shift=opinions[row] - opinions[0],
            flaws=flaws[row],
            added_flaws=flaws[row] - flaws[0],
        )
        found.append(signs)
    return np.array(found, dtype=float)
