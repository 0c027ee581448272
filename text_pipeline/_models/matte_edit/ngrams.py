"""Sentences as flat arrays of word numbers, their runs of words, and the phrases among those."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from text_pipeline._data.words import is_plain
from theory_checks._types import Floats, Ints

EDGE, RARE = 0, 1  # the numbers of a sentence's two ends, and of any word outside the lexicon
NEGATORS = {"not", "no", "never", "cannot", "nothing", "without", "hardly", "nor", "none", "zero"}
_SCOPE_ENDS = {"but", "and", "though", "although", "because", "so", "than", "until"}
SCOPE = 4  # words after a negator that it reaches
_MOST_WORDS = 60_000

_DETERMINERS = ("the", "my", "our", "their", "your", "his", "her", "this", "these", "3")
_GRADERS = ("very", "so", "too", "really", "super", "pretty", "quite", "is", "was", "are", "were")
_BACK_OFF = 20.0  # counts that a shorter context is worth
_UNSEEN = 0.5  # the count of a pair that never occurs

T = TypeVar("T")
Phrase = tuple[str, ...]
Span = tuple[int, int]  # of words; an empty one is a place between two words

LONGEST_PHRASE = 3
_WORDS, _LONGER_PHRASES, _LEAST_COUNT = 8000, 12_000, 3
_LENGTH_WEIGHTS = (0.12, 1.0, 0.5, 0.4)  # of spans of 0 to 3 words
_COMMON = 1e-3  # the share of all words above which a word is hidden less often
_COMMON_POWER = 0.7  # of its excess, by which it is
_WORDS_FOR_ONE_SPAN, _WORDS_A_FURTHER_SPAN, _MOST_SPANS = 3, 4, 4


@lru_cache(maxsize=_MOST_WORDS)
def negates(key: str) -> bool:
    return key in NEGATORS or key.endswith("n't") or key in ("dont", "didnt", "wont", "cant")


@lru_cache(maxsize=_MOST_WORDS)
def ends_scope(key: str) -> bool:
    return key in _SCOPE_ENDS or not key[0].isalnum()


def is_negated(before: Sequence[str]) -> bool:
    """Whether a negator reaches the word that follows these."""
    for key in reversed(before[-SCOPE:]):
        if negates(key) or ends_scope(key):
            return negates(key)
    return False


@dataclass(frozen=True, eq=False)
class Numbered:
    """`words` has an `EDGE` before each sentence and after the last; `starts` point at them."""

    words: Ints
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> Ints:
        """The sentence of each place but the first. A closing edge belongs to its sentence."""
        return np.arange(len(self)).repeat(np.diff(self.starts))

    @classmethod
    def of(cls, words: Ints) -> "Numbered":
        return cls(words.astype(np.int64), np.flatnonzero(words == EDGE))


class Lexicon:
    """The corpus's words, most frequent first."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.numbers = {word: number for number, word in enumerate(self.words)}
        self.negates = np.array([negates(word) for word in self.words])
        self.ends_scope = np.array([ends_scope(word) for word in self.words])
        self.ends_scope[RARE] = False

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> "Lexicon":
        counts = Counter(chain.from_iterable(sentences)).most_common(_MOST_WORDS)
        return cls(["<edge>", "<rare>", *(word for word, count in counts if count > 1)])

    def __len__(self) -> int:
        return len(self.words)

    def number_of(self, key: str) -> int:
        return self.numbers.get(key, RARE)

    def number(self, sentences: Iterable[Sequence[str]]) -> Numbered:
        words, known = [EDGE], self.numbers.get
        for keys in sentences:
            words += [known(key, RARE) for key in keys]
            words.append(EDGE)
        return Numbered.of(np.array(words))

    def features(self, text: Numbered) -> Ints:
        """[places but the first, 2]: the word, apart if negated, and the pair that it ends."""
        words, size = text.words, len(self)
        places = np.arange(len(words))
        negator = np.maximum.accumulate(np.where(self.negates[words], places, -SCOPE - 1))[:-1]
        end = np.maximum.accumulate(np.where(self.ends_scope[words], places, 0))[1:]
        negated = (negator > end) & (places[1:] - negator <= SCOPE)
        singles = np.where(negated, size + words[1:], words[1:])
        pairs = (2 + words[:-1]) * size + words[1:]  # numbered after both kinds of single
        return np.column_stack([singles, pairs])


def look_up(known: Ints, keys: Ints) -> Ints:
    """Where each key stands in the sorted `known`; `len(known)` for one that is not there."""
    places = np.searchsorted(known, keys)
    return np.where(known.take(places, mode="clip") == keys, places, len(known))


@dataclass(frozen=True, eq=False)
class Usage:
    """How the corpus uses its words: what follows what, which name things and which grade them.

    `runs` are the sorted keys of the word pairs and triples that occur. `counts` ends in 0.
    """

    word_counts: Ints
    runs: Ints
    counts: Ints
    naming: Floats  # the share of a word's uses that follow "the", "my" and the like
    grading: Floats  # and that follow "very", "was" and the like

    @classmethod
    def of(cls, lexicon: Lexicon, text: Numbered) -> "Usage":
        word_counts = np.bincount(text.words, minlength=len(lexicon))
        runs, counts = np.unique(
            np.concatenate(_runs(text.words, len(lexicon))), return_counts=True
        )

        def share_after(words: tuple[str, ...]) -> Floats:
            before = np.isin(text.words[:-1], [lexicon.numbers.get(word, -1) for word in words])
            return np.bincount(text.words[1:][before], minlength=len(lexicon)) / (word_counts + 1)

        counts = np.append(counts, 0).astype(np.int32)
        return cls(word_counts, runs, counts, share_after(_DETERMINERS), share_after(_GRADERS))

    def pair_gains(self, text: Numbered) -> Floats:
        """For each place but the first, the log of its pair's count over that by chance."""
        pairs = self.counts[look_up(self.runs, _runs(text.words, len(self.naming))[0])]
        counts = self.word_counts[text.words] + 1.0
        by_chance = counts[1:] * counts[:-1] / self.word_counts.sum()
        return np.log((pairs + _UNSEEN) / (by_chance + _UNSEEN))

    def gains(self, text: Numbered) -> Floats:
        """For each place but the first, the nats that the two words before it save."""
        words = text.words
        pairs, triples = (
            self.counts[look_up(self.runs, keys)] for keys in _runs(words, len(self.naming))
        )
        counts = self.word_counts[words] + 1.0
        alone = counts[1:] / self.word_counts.sum()
        chance = (pairs + _BACK_OFF * alone) / (counts[:-1] + _BACK_OFF)
        by_triple = (triples + _BACK_OFF * chance[1:]) / (pairs[:-1] + _BACK_OFF)
        chance[1:] = np.where(words[1:-1] == EDGE, chance[1:], by_triple)
        return np.where(words[1:] == RARE, 0.0, np.log(chance / alone))


def _runs(words: Ints, size: int) -> tuple[Ints, Ints]:
    pairs = words[:-1] * size + words[1:]
    return pairs, (pairs[:-1] + size) * size + words[2:]


def word_weights(lexicon: Lexicon, text: Numbered) -> Floats:
    """How readily each word is hidden in training: "the" and "of" teach little about style."""
    shares = np.bincount(text.words, minlength=len(lexicon)) / len(text.words)
    weights = np.minimum(1, _COMMON / np.maximum(shares, 1e-12)) ** _COMMON_POWER
    weights[[negates(word) for word in lexicon.words]] = 1
    return np.where([is_plain(word) for word in lexicon.words], weights, 0)


class Phrases:
    """What the model can write: nothing, then words, then common runs of plain words.

    Each has its share of the hidden spans.
    """

    def __init__(self, lexicon: Lexicon, text: Numbered) -> None:
        weights = word_weights(lexicon, text)
        counts = np.bincount(text.words, minlength=len(lexicon))
        words = np.flatnonzero((weights > 0) & (counts >= _LEAST_COUNT))[:_WORDS]
        worth: dict[Phrase, float] = {(): float(counts @ weights)}
        worth |= {(lexicon.words[word],): counts[word] * weights[word] for word in words}
        longer: dict[Phrase, float] = {}
        for length in range(2, LONGEST_PHRASE + 1):
            runs, run_counts = _common_runs(text, words, length, len(lexicon))
            for run, value in zip(runs, run_counts * weights[runs].max(axis=1), strict=True):
                longer[tuple(lexicon.words[number] for number in run)] = value
        best = sorted(longer, key=lambda phrase: (-longer[phrase], phrase))[:_LONGER_PHRASES]
        worth |= {phrase: longer[phrase] for phrase in best}
        self.phrases = list(worth)
        shares = np.array([value * _LENGTH_WEIGHTS[len(phrase)] for phrase, value in worth.items()])
        self.shares = shares / shares.sum()
        self.weights = {
            phrase: max(weights[lexicon.numbers[word]] for word in phrase)
            for phrase in self.phrases
            if phrase
        }


def _common_runs(text: Numbered, words: Ints, length: int, size: int) -> tuple[Ints, Ints]:
    """The runs of these `words` that recur, as [runs, length], and how often each occurs."""
    shape = [size] * length
    all_known = sliding_window_view(np.isin(text.words, words), length).all(axis=1)
    found = np.ravel_multi_index(sliding_window_view(text.words, length)[all_known].T, shape)
    keys, counts = np.unique(found, return_counts=True)
    often = counts >= _LEAST_COUNT
    return np.column_stack(np.unravel_index(keys[often], shape)), counts[often]


def draw_spans(
    keys: Sequence[str], weights: dict[Phrase, float], rng: np.random.Generator
) -> list[Span]:
    """Spans to hide, in order, that are phrases and do not touch each other."""
    spans: list[Span] = []
    chances: list[float] = []
    for start in range(len(keys)):
        for length, chance in enumerate(_LENGTH_WEIGHTS[: len(keys) - start + 1]):
            # An empty span is as likely as the word after it, before which "not" might stand.
            if weight := weights.get(tuple(keys[start : start + max(1, length)])):
                spans.append((start, start + length))
                chances.append(chance * weight)
    chosen: list[Span] = []
    further = (len(keys) - _WORDS_FOR_ONE_SPAN) / _WORDS_A_FURTHER_SPAN
    wanted = min(_MOST_SPANS, 1 + int(rng.random() + further))
    for index in np.argsort(rng.exponential(size=len(spans)) / chances):
        start, end = spans[index]
        if len(chosen) < wanted and all(start > other[1] or end < other[0] for other in chosen):
            chosen.append((start, end))
    return sorted(chosen)


def replaced(keys: Sequence[T], spans: Sequence[Span], fills: Sequence[Sequence[T]]) -> list[T]:
    """`spans` are in order."""
    words: list[T] = []
    place = 0
    for (start, end), fill in zip(spans, fills, strict=True):
        words += [*keys[place:start], *fill]
        place = end
    return [*words, *keys[place:]]
