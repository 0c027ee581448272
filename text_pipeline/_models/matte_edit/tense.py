"""Tense: the verbs that are there are inflected, by LemmInflect. This does not pass through MATTE.

Where a spelling is ambiguous, as "plans" or "reported", the word is hidden, and the backbone's
guesses at the gap say whether it is a finite verb, and of which number.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.backbone import Backbone, Keys
from text_pipeline._models.matte_edit.drafts import Fill
from text_pipeline._models.matte_edit.features import with_gaps
from text_pipeline._models.matte_edit.grammar import AFFIRMED, NEGATED, inflected, lemma_of, tags_of
from text_pipeline._models.matte_edit.ngrams import Phrase
from text_pipeline._models.matte_edit.search import Attempt, Editor

PAST, PRESENT, FUTURE = "past", "present", "future"
_TENSE_OF_TAG = {"VBD": PAST, "VBZ": PRESENT, "VBP": PRESENT}
_SINGULAR, _PLURAL = ("is", "was", "has", "does"), ("are", "were", "have", "do")
_AUXILIARIES = dict.fromkeys(("am", "is", "are", "has", "have", "do", "does"), PRESENT)
_AUXILIARIES |= dict.fromkeys(("was", "were", "had", "did"), PAST) | {"will": FUTURE}
_MODALS = ("can", "could", "would", "should", "may", "might", "must", "shall")
_SHIFTED = {PAST: {"can": "could"}, PRESENT: {"could": "can"}}
_SHIFTED[FUTURE] = {"could": "can", "would": "will"}
_CLITICS = {"s": "is", "re": "are", "m": "am", "ve": "have", "ll": "will", "d": "would"}
_SUBJECTS = {"i": False, "we": False, "they": False, "he": True, "she": True}  # whether singular
_HOSTS = {*_SUBJECTS, "you", "it", "that", "there", "here", "what", "who"}
_ASKING = ("what", "which", "who", ",")
_CONDITIONS = ("if", "when", "once", "unless")  # as in "if you like it, call me"
_ADVERBS = {"not", "never", "also", "just", "still", "even", "always", "already", "now", "then"}
_GOVERNORS = {"to", "be", "been", "being", "having", *_AUXILIARIES, *_MODALS}
_BEFORE_BASE = ("please", "me", "us", "him", "them")  # as in "let me know"
_DETERMINERS = {"a", "an", "the", "my", "our", "your", "his", "its", "their", "of", "no", "let's"}
# Most finite verbs could be something else too, and so are not counted among the guesses. These
# factors make up for that; they were set on StylePTB's validation sentences.
_PAST_ODDS, _PRESENT_ODDS, _FRAGMENTS = 12.0, 3.0, 0.05
_UNSURE = 0.2  # the chance of a change that would have to reorder a question


def _parts(keys: Keys, at: int) -> tuple[Phrase, str, bool]:
    """Of a contraction: the subject that it holds, its verb in full, and whether it is negated."""
    host, _, clitic = keys[at].partition("'")
    if host in _HOSTS and clitic in _CLITICS:
        is_perfect = clitic == "s" and _next_word(keys, at)[1] in ("been", "had", "got")
        return (host,), "has" if is_perfect else _CLITICS[clitic], False
    return (), AFFIRMED.get(keys[at], keys[at]), keys[at] in AFFIRMED


def _is_adverb(key: str) -> bool:
    return key in _ADVERBS or (key.endswith("ly") and tags_of(key).keys() == {"RB"})


def _next_word(keys: Keys, at: int) -> tuple[int, str]:
    later = range(at + 1, len(keys))
    return next(((n, keys[n]) for n in later if not _is_adverb(keys[n])), (len(keys), ""))


def _is_inverted(keys: Keys, at: int) -> bool:
    """Whether this auxiliary stands before its subject, as in a question."""
    before, after = ("", *keys)[at], (*keys, "")[at + 1]
    if before in ("", "where", "when", "why", "how") or (before in _ASKING and "?" in keys):
        return "'" not in keys[at] or keys[at] in AFFIRMED
    return after in _SUBJECTS or (after in _HOSTS and before in ("and", "or", "but", ","))


class Verb(NamedTuple):
    """A word that may be a finite verb. `is_sure` if its spelling or its subject says so."""

    at: int
    tenses: set[str]
    is_sure: bool

    @property
    def has_sure_tense(self) -> bool:
        return self.is_sure and len(self.tenses) == 1


def _verbs(keys: Keys, free: Sequence[bool]) -> Iterator[Verb]:
    """A word with no subject before it is a command, and one that is not `free` is a name."""
    before, in_infinitive, in_question = "", False, False
    for at in range(len(keys)):
        host, word, negated = _parts(keys, at)
        if _is_adverb(word):
            continue
        tags = tags_of(word)
        tenses = {_TENSE_OF_TAG[tag] for tag in tags if tag in _TENSE_OF_TAG}
        is_joined = (in_infinitive and before in ("and", "or", "than")) or before in _BEFORE_BASE
        is_asked = keys[0] in _CONDITIONS and before == "," and keys[:at].count(",") == 1
        is_awaited = ("VB" in tags and (is_joined or is_asked)) or (
            in_question and tags.keys() & {"VB", "VBN"}
        )
        is_governed = not host and (is_awaited or before in _GOVERNORS or before in _DETERMINERS)
        if word in _MODALS or word in _AUXILIARIES:
            may_follow = word in ("have", "had", "do") or before in _DETERMINERS
            is_name = not free[at] and word in ("will", "may")
            if not is_name and (negated or not (is_governed and may_follow)):
                yield Verb(at, {_AUXILIARIES[word]} if word in _AUXILIARIES else set(), True)
                in_infinitive, in_question = False, _is_inverted(keys, at)
        elif tenses and before and free[at] and not is_governed:
            yield Verb(at, tenses, before in _SUBJECTS or tags.keys() <= _TENSE_OF_TAG.keys())
        is_command = not before and tags.keys() <= {"VB", "VBP", "NN", "NNS"} and word != "do"
        is_infinitive = is_governed and before in ("to", "please", *_MODALS)
        in_infinitive |= "VB" in tags and (is_command or is_infinitive)
        before = word


def tense_shares(sentences: Sequence[Keys]) -> dict[str, float]:
    """Of the sentences with a sure verb, those with one in each tense. Few prove nothing."""
    found = [
        {min(one.tenses) for one in _verbs(keys, [True] * len(keys)) if one.has_sure_tense}
        for keys in sentences
    ]
    total = max(sum(map(bool, found)), len(sentences) / 4, 1)
    return {tense: sum(tense in own for own in found) / total for tense in (PAST, PRESENT, FUTURE)}


class Inflector(Editor):
    """Its confidence is the chance that each word was rightly taken for a verb, or not."""

    def __init__(self, backbone: Backbone, tense: str, strength: float) -> None:
        self._backbone, self._tense, self._strength = backbone, tense, strength
        words = list(dict.fromkeys([*_SINGULAR, *_PLURAL, *backbone.whole_words()]))
        self._guess = backbone.word_scorer(words)
        classes = [[word in _SINGULAR, word in _PLURAL, *_evidence(word)] for word in words]
        self._classes = torch.tensor(classes, device=backbone.device).float()

    def improve(self, attempts: Sequence[Attempt]) -> None:
        found = [list(_verbs(one.source.keys, one.free)) for one in attempts]
        pairs = zip(attempts, found, strict=True)
        hidden = [with_gaps(a.source.keys, [(v.at, v.at + 1)]) for a, verbs in pairs for v in verbs]
        gaps = self._backbone.read(hidden).gaps.split(list(map(len, found)))
        for attempt, verbs, states in zip(attempts, found, gaps, strict=True):
            if verbs and self._strength:
                self._inflect(attempt, verbs, (self._guess(states).exp() @ self._classes).cpu())

    def _inflect(self, attempt: Attempt, verbs: list[Verb], guesses: Tensor) -> None:
        keys, fills, chance = attempt.source.keys, list[Fill](), 1.0
        singular, plural, verbal, other = guesses.double().numpy().T + 1e-12
        odds = verbal / other * [_PAST_ODDS if PAST in v.tenses else _PRESENT_ODDS for v in verbs]
        finite = np.where([verb.is_sure for verb in verbs], 1, odds / (1 + odds))
        for n in range(1, len(verbs)):  # of "prices start", only one is the verb
            first, second = verbs[n - 1 : n + 1]
            if second.at == first.at + 1 and not (first.is_sure or second.is_sure):
                finite[n - 1 : n + 1] = odds[n - 1 : n + 1] / (1 + odds[n - 1] + odds[n])
        finite /= 1 - (1 - _FRAGMENTS) * np.prod(1 - finite)  # few sentences have no verb
        for verb, share, one in zip(verbs, finite, singular / (singular + plural), strict=True):
            fill, sureness = _in_tense(keys, verb.at, self._tense, float(one))
            is_taken = bool(fills) and verb.at < fills[-1].span[1]
            if verb.tenses != {self._tense} and fill.phrase != (keys[verb.at],) and not is_taken:
                fills += [fill] if share > 0.5 else []
                chance *= share * sureness if share > 0.5 else 1 - share
        if fills:
            attempt.best, attempt.clean = attempt.source.edited(fills), float(chance)
        elif any(self._tense in verb.tenses for verb in verbs if verb.is_sure):
            attempt.opinion, attempt.speaks_against = math.inf, False


def _evidence(word: str) -> tuple[bool, bool]:
    """Whether this guess at a gap speaks for a finite verb there, and whether against."""
    tags = tags_of(word).keys()
    if word in _AUXILIARIES or word in _MODALS:
        return True, False
    if tags.isdisjoint(_TENSE_OF_TAG):
        return False, not tags.isdisjoint(("NN", "NNS", "JJ", "JJR", "JJS", "VB", "VBG", "VBN"))
    return tags <= {*_TENSE_OF_TAG, "VB"}, False


def _in_tense(keys: Keys, at: int, tense: str, singular: float) -> tuple[Fill, float]:
    """The finite verb at this place in `tense`, and the chance that this is right."""
    host, word, is_contracted = _parts(keys, at)
    end = at + 1 + (tuple(keys[at + 1 : at + 2]) == ("not",))
    negation = ("not",) if is_contracted or end > at + 1 else ()
    place, following = _next_word(keys, at)
    subject = next((key for key in [*host, *reversed(keys[:at])] if not _is_adverb(key)), "")
    is_inverted = word in _AUXILIARIES and _is_inverted(keys, at)
    lemma, adverbs, chance = lemma_of(word), tuple[str, ...](), 1.0
    if word == "will":
        lemma, chance = "do", _UNSURE if is_inverted and "be" in keys else 1.0
        if "VB" in tags_of(following) and not is_inverted and (following == "be" or not negation):
            lemma, adverbs, end = following, tuple(keys[end:place]), place + 1
    if word in _MODALS:
        verb = word if host else _SHIFTED[tense].get(word, word)
    elif tense == FUTURE:
        is_support = lemma == "do" and (negation or is_inverted or _evidence(following)[0])
        phrase = (*host, "will", *negation, *(() if is_support else (lemma,)))
        return Fill((at, end), phrase), _UNSURE if is_inverted and not is_support else 1.0
    else:
        subject = (*keys, "")[end] if is_inverted else subject
        if word in _SINGULAR or word in ("am", "are", "were"):
            singular = float(word in (*_SINGULAR, "am"))
        elif subject in _SUBJECTS and "and" not in keys[max(0, at - 2) : at]:
            singular = float(_SUBJECTS[subject] or (subject == "i" and lemma == "be"))
        verb = _form(lemma, tense, singular > 0.5, subject)
        if verb != _form(lemma, tense, singular <= 0.5, subject):
            chance *= max(singular, 1 - singular)
    if verb == word:
        return Fill((at, at + 1), (keys[at],)), 1.0
    group = (NEGATED[verb],) if is_contracted and verb in NEGATED else (verb, *negation)
    ordered = (*group, *adverbs) if lemma == "be" else (*adverbs, *group)
    return Fill((at, end), (*host, *ordered)), chance


def _form(lemma: str, tense: str, is_singular: bool, subject: str) -> str:
    if lemma == "be":
        present = "am" if subject == "i" else "is"
        return (("were", "was") if tense == PAST else ("are", present))[is_singular]
    if tense == PRESENT and not is_singular:
        return lemma
    return inflected(lemma, "VBD" if tense == PAST else "VBZ")
