"""Where to open gaps in a sentence. Each plan of gaps costs one pass of the backbone."""

from collections.abc import Sequence

import numpy as np

from text_pipeline._core.backbone import Keys
from text_pipeline._data.spans import is_plain
from text_pipeline._models.matte_edit.drafts import Plan
from text_pipeline._models.matte_edit.ngrams import ends_scope, negates
from text_pipeline._models.matte_edit.phrases import Span
from text_pipeline._models.matte_edit.ranked.grammar import DEGREE_WORDS, is_auxiliary
from theory_checks._types import Floats

_SEED, _STRONG = 0.12, 0.3  # pulls against the style
_MOST_SEEDS = 5
_LONGEST_GAP = 3
_DETERMINERS = {"a", "an", "the", "my", "our", "their", "this", "some", "his", "her", "your"}
_LINKS = {
    *("i", "me", "we", "us", "you", "he", "she", "it", "they", "them", "there", "that", "what"),
    *("of", "to", "in", "on", "at", "for", "with", "as", "or", "if", "about", "from", "by"),
}


def plans_of(keys: Keys, pulls: Floats, naming: Floats, free: Sequence[bool]) -> list[Plan]:
    """Likeliest first. `naming` is how much each word is a noun."""
    open_places = [
        at
        for at in np.argsort(pulls, kind="stable").tolist()
        if free[at] and _may_carry_style(keys[at], pulls[at])
    ]
    seeds = [at for at in open_places if pulls[at] <= -_SEED][:_MOST_SEEDS]
    others = [at for at in open_places if at not in seeds and pulls[at] < 0]
    end = max((at + 1 for at, key in enumerate(keys) if is_plain(key)), default=0)
    nouns = [at for at in range(len(keys)) if free[at] and at and keys[at - 1] in _DETERMINERS]
    nouns = [at for at in nouns if naming[at] > 0.5]
    insertions: Plan = tuple((at, at) for at in nouns[:1])
    ending: Plan = ((end, end),) if end else ()
    wider = {near for at in seeds[:2] for near in (at - 1, at) if near >= 0 and free[near]}
    later = {near for at in seeds[:1] for near in (at, at + 1) if near < len(keys) and free[near]}
    # Of neighbours, such as "excellent chinese", the weaker is often no part of the style.
    alone: list[int] = []
    for at in seeds:
        if at - 1 not in alone and at + 1 not in alone:
            alone.append(at)
    direct = _joined(alone or others[:1])
    weaker = [at for at in seeds if at not in alone] + others
    plans = [direct, _joined([*wider, *seeds]), _joined(weaker[:2]), _joined([*later, *seeds])]
    if seeds and pulls[seeds[0]] <= -_STRONG:
        plans.append(insertions + ending)
    else:
        plans.insert(1, insertions + ending)
    return [plan for plan in dict.fromkeys(plans) if plan]


def _may_carry_style(key: str, pull: float) -> bool:
    """A word of grammar may go with a style, but does not carry it, unless the style is a tense."""
    if negates(key) or ends_scope(key) or key in _DETERMINERS | _LINKS | DEGREE_WORDS:
        return False
    return not is_auxiliary(key) or pull <= -_STRONG


def _joined(places: Sequence[int]) -> Plan:
    spans: list[Span] = []
    for place in sorted(set(places)):
        if spans and spans[-1][1] == place and place - spans[-1][0] < _LONGEST_GAP:
            spans[-1] = spans[-1][0], place + 1
        else:
            spans.append((place, place + 1))
    return tuple(spans)
