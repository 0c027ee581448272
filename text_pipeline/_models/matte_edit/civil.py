"""A style that lacks rude words: each is dropped, or put plainly. This does not pass through MATTE.

The style's reader judges what is left, so an insult in ordinary words lowers the confidence.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from text_pipeline._core.backbone import Keys
from text_pipeline._data.words import is_rude
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.features import with_gaps
from text_pipeline._models.matte_edit.grammar import can_stand, tags_of, with_article
from text_pipeline._models.matte_edit.model import EditModel, Style
from text_pipeline._models.matte_edit.ranker import Ranker
from text_pipeline._models.matte_edit.search import Attempt, Editor
from text_pipeline._models.matte_edit.settings import CIVIL
from text_pipeline._models.matte_edit.signs import Inspector, ReviewSigns
from theory_checks._types import Floats

# Each matches whole words, from its first. An empty meaning marks an expletive.
_PLAINLY = {
    r"gives a (fuck|shit|damn|crap)": "cares",
    r"give a (fuck|shit|damn|crap)": "care",
    r"the (fuck|hell)(?= \w)(?! out of)|as (fuck|hell|shit)|holy (shit|fuck|crap)": "",
    r"^(shit|crap|fuck)(?= i )": "",
    r"(fucked|screwed)(?=( \S+)? up )": "messed",
    r"fuck(?=( \S+)? up )": "mess",
    r"(mother)?fuc?king?(?= \w)(?! (up|with|around) )|freaking?|frigging?": "",
    r"(god)?damn(ed)?(?! (it|you|him|her|them) )": "",
    r"(?<=full of )(shit|crap)|bullshit": "nonsense",
    r"shit|crap": "stuff",
    r"shitty|crappy": "bad",
    r"pissed( off)?": "upset",
    r"sucks": "is bad",
}
_MOST_NATS = 10.0
# A fill is of one of these kinds; at a clause's edge stand the names that someone is called.
_KINDS = ("expletives", "put_plainly", "dropped_adjectives", "dropped_at_edge", "dropped_within")
# The backbone's nats are those of a written word, and what the two beside a dropped one lose.
CIVIL_SIGNS = (*_KINDS, "written_nats", "seam_nats", *ReviewSigns._fields)


def plain_fills(keys: Keys) -> Iterator[Fill]:
    """Their signs are the `_KINDS`."""
    at, text = 0, " ".join([*keys, ""])
    while at < len(keys):
        start = sum(len(key) + 1 for key in keys[:at])
        matches = [(re.compile(f"(?:{a}) ").match(text, start), b) for a, b in _PLAINLY.items()]
        known = [(len(match[0].split()), tuple(new.split())) for match, new in matches if match]
        length, phrase = known[0] if known else (1, ())
        if known or is_rude(keys[at]):
            before, after = (".", *keys)[at], (*keys, ".")[at + length]
            is_adjective = "JJ" in tags_of(keys[at]) and "NN" in tags_of(after)
            at_edge = not (before[0].isalnum() and after[0].isalnum())
            kinds = [known and not phrase, phrase, is_adjective, at_edge, True]
            signs = np.eye(len(kinds))[list(map(bool, kinds)).index(True)]
            yield Fill((at, at + length), phrase, signs=tuple(signs))
        at += length


class Softener(Editor):
    def __init__(self, model: EditModel, style: Style, strength: float) -> None:
        self._backbone, self._strength = model.backbone, strength
        self._inspector, self._words = Inspector(model, style), model.backbone.whole_words()

    def improve(self, attempts: Sequence[Attempt]) -> None:
        ranker = Ranker.shipped(CIVIL, CIVIL_SIGNS)
        for attempt, draft, signs in self.assess(attempts if self._strength else ()):
            attempt.best, attempt.clean = draft, float(expit(ranker.logits(signs)))

    def assess(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, Draft, Floats]]:
        """Each sentence that has rude words and can do without them, with its draft and signs."""
        for attempt in attempts:
            keys, fills = attempt.source.keys, list(plain_fills(attempt.source.keys))
            draft = attempt.source.edited([Fill(*with_article(keys, *one[:2])) for one in fills])
            is_free = all(all(attempt.free[slice(*fill.span)]) for fill in fills)
            opening = int(not keys[0][0].isalnum())  # a quotation mark may stay there
            if fills and is_free and can_stand((), (), draft.keys[opening:]):
                nats = [self._nats(keys, fill) for fill in fills]
                own = np.hstack([[fill.signs for fill in fills], nats]).sum(axis=0)
                review = self._inspector.review([draft], [attempt.source], [0], weight=1.0)
                yield attempt, draft, np.concatenate([own, *review])

    def _nats(self, keys: Keys, fill: Fill) -> tuple[float, float]:
        (start, end), edited = fill.span, Draft.of(keys).edited([fill]).keys
        if fill.phrase:
            return min(self._surprises([(edited, start)])[0], _MOST_NATS), 0.0
        seams = [(start - 1, start - 1)] * (start > 0) + [(start, end)] * (end < len(keys))
        nats = self._surprises([one for a, b in seams for one in ((edited, a), (keys, b))])
        return 0.0, float(np.clip(nats[::2] - nats[1::2], 0, _MOST_NATS).sum())

    def _surprises(self, places: Sequence[tuple[Keys, int]]) -> Floats:
        """The nats of the word at each place, when it is hidden."""
        hidden = [with_gaps(keys, [(at, at + 1)]) for keys, at in places]
        scorer = self._backbone.word_scorer([*(keys[at] for keys, at in places), *self._words])
        return -scorer(self._backbone.read(hidden).gaps).diagonal().cpu().numpy()
