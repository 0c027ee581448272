"""A sentence on its way to a style, and the spans of it that are worth hiding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from text_pipeline._data.spans import is_plain
from text_pipeline._models.matte_edit.ngrams import ends_scope, negates
from text_pipeline._models.matte_edit.phrases import LONGEST_PHRASE, Phrase, Span, replaced
from theory_checks._types import Floats

Plan = tuple[Span, ...]

_MOST_SPANS = 4
_SEED_SHARE = 0.2  # of the strongest word's influence
_NEGATOR_REACH = 3  # words
_ONE_LETTER_WORDS = ("a", "i")  # other letters are debris of "it s" and the like


class Draft(NamedTuple):
    keys: tuple[str, ...]
    origins: tuple[int | None, ...]  # each word's place in the source; None for a written one
    merit: float = 0.0  # of its edits, apart from the style that they reach

    @classmethod
    def of(cls, keys: Sequence[str]) -> "Draft":
        return cls(tuple(keys), tuple(range(len(keys))))

    def edited(self, edits: Sequence["Fill"]) -> "Draft":
        spans = [edit.span for edit in edits]
        return Draft(
            tuple(replaced(self.keys, spans, [edit.phrase for edit in edits])),
            tuple(replaced(self.origins, spans, [[None] * len(edit.phrase) for edit in edits])),
            self.merit + sum(edit.merit for edit in edits),
        )

    def clashes(self) -> bool:
        """Whether it writes a word twice, or negates a clause and also turns a later word of it."""
        written, negated, adjoining = set[str](), False, False
        for key, origin in zip(self.keys, self.origins, strict=True):
            if origin is None:
                if key in written or (negated and not adjoining):
                    return True
                written.add(key)
                negated = negated or negates(key)
            if ends_scope(key):
                negated = False
            adjoining = origin is None
        return False


class Fill(NamedTuple):
    span: Span
    phrase: Phrase
    merit: float


def trimmed(keys: Sequence[str], span: Span, phrase: Phrase) -> tuple[Span, Phrase]:
    """Without the words at either end that the phrase would only write again."""
    start, end = span
    while phrase and start < end and keys[start] == phrase[0]:
        start, phrase = start + 1, phrase[1:]
    while phrase and start < end and keys[end - 1] == phrase[-1]:
        end, phrase = end - 1, phrase[:-1]
    return (start, end), phrase


def can_stand(before: Sequence[str], phrase: Phrase, after: Sequence[str]) -> bool:
    """Whether a sentence is left that has a word, opens with no mark, and has "a" or "an" right."""
    rest = [*phrase, *after]
    if not any(map(is_plain, [*before, *rest])):
        return False
    if any(len(word) == 1 and word not in _ONE_LETTER_WORDS for word in phrase):
        return False
    if not before:
        return rest[0][0].isalnum()
    if before[-1] in ("a", "an"):
        return bool(rest) and (rest[0][0] in "aeiou") == (before[-1] == "an")
    return True


def plans_for(
    keys: Sequence[str], against: Floats, free: Sequence[bool], polar: float
) -> list[Plan]:
    """Sets of spans, likeliest first. `against` is how hard each word pulls from the style."""
    order = [place for place in np.argsort(-against, kind="stable").tolist() if free[place]]
    if not order:
        return []
    top = order[0]
    least = max(polar, _SEED_SHARE * against[top])
    seeds = [top, *(place for place in order[1:] if against[place] >= least)][: _MOST_SPANS + 1]
    others = [place for place in order if place not in seeds]
    negators = [place for place in seeds if negates(keys[place])]

    def plan(*places: int) -> Plan:
        spans: list[Span] = []
        for place in sorted({at for at in places if 0 <= at < len(keys) and free[at]}):
            if spans and spans[-1][1] == place:
                spans[-1] = spans[-1][0], place + 1
            else:
                spans.append((place, place + 1))
        short = [span for span in spans if span[1] - span[0] <= LONGEST_PHRASE + 1]
        short.sort(key=lambda span: -against[span[0] : span[1]].max())
        return tuple(sorted(short[:_MOST_SPANS]))

    # A negator turns the words after it, which may then stay as they are.
    unturned = [
        at for at in seeds if not any(0 < at - negator <= _NEGATOR_REACH for negator in negators)
    ]
    insertion: Plan = ((top, top),) if top > 0 else ()  # as of "not", before the strongest word
    plans = [
        plan(*seeds),
        plan(*unturned),
        plan(*seeds, top - 1),
        plan(*seeds, *others[:1]),
        plan(top),
        plan(*seeds, top + 1),
        plan(*others[:1]),
        insertion,
        plan(*others[1:2]),
        plan(*seeds, top - 1, top + 1),
        plan(*others[2:3]),
        plan(*seeds, top - 1, top - 2),
    ]
    return [one for one in dict.fromkeys(plans) if one]
