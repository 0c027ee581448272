"""The edits that no ranker may vouch for. It learned only the flaws that sentiment's edits have."""

from collections.abc import Sequence

from text_pipeline._core.backbone import Keys
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.grammar import AFFIRMED, ARTICLES, NEGATED, PRONOUNS
from text_pipeline._models.matte_edit.model import Marks
from text_pipeline._models.matte_edit.ngrams import negates

_FORBIDDEN = 8.0


def doubt_of(source: Keys, fills: Sequence[Fill], marks: Marks | None) -> float:
    """In nats off the logit. Without `marks` the style is a sentiment, which alone may negate."""
    edited = Draft.of(source).edited(fills).keys
    faults = int(_repeats(edited) > _repeats(source))
    for fill in fills:
        old = source[slice(*fill.span)]
        removed = [word for word in old if word not in fill.phrase]
        written = [word for word in fill.phrase if word not in old]
        faults += _changes_who_did_what(removed, written)
        if marks is not None:
            turns = any(map(negates, removed)) != any(map(negates, written))
            sides = zip(({*removed} - ARTICLES, {*written} - ARTICLES), marks, strict=True)
            faults += turns or not all(own and own <= may for own, may in sides)
    return _FORBIDDEN * faults


def _repeats(keys: Keys) -> int:
    """As in "terrible and terrible"."""
    triples = zip(keys, keys[1:], keys[2:], strict=False)
    return sum(first == last and middle in ("and", ",") for first, middle, last in triples)


def _changes_who_did_what(removed: Keys, written: Keys) -> bool:
    """Whether a pronoun goes, or one auxiliary gives way to another, as "has" to "was"."""
    old, new = ({AFFIRMED.get(w, w) for w in one} & NEGATED.keys() for one in (removed, written))
    return not PRONOUNS.isdisjoint(removed) or bool(old and new and old != new)
