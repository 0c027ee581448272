"""A sentence on its way to a style."""

from collections.abc import Sequence
from typing import NamedTuple

from text_pipeline._models.matte_edit.ngrams import Phrase, Span, ends_scope, negates, replaced


class Fill(NamedTuple):
    """A phrase for a span of the source."""

    span: Span
    phrase: Phrase
    disturbance: float = 0.0  # of what a guided style is to keep
    signs: tuple[float, ...] = ()  # its `FillSigns`


class Draft(NamedTuple):
    keys: tuple[str, ...]
    origins: tuple[int | None, ...]  # each word's place in the source; None for a written one

    @classmethod
    def of(cls, keys: Sequence[str]) -> "Draft":
        return cls(tuple(keys), tuple(range(len(keys))))

    def edited(self, fills: Sequence[Fill]) -> "Draft":
        spans = [fill.span for fill in fills]
        return Draft(
            tuple(replaced(self.keys, spans, [fill.phrase for fill in fills])),
            tuple(replaced(self.origins, spans, [[None] * len(fill.phrase) for fill in fills])),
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
