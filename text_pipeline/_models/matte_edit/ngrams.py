"""Sentences as flat arrays of word numbers, and the word and word-pair features of each place."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from theory_checks._types import Ints

EDGE, RARE = 0, 1  # the numbers of a sentence's two ends, and of any word outside the lexicon
NEGATORS = {"not", "no", "never", "cannot", "nothing", "without", "hardly", "nor", "none", "zero"}
_SCOPE_ENDS = {"but", "and", "though", "although", "because", "so", "than", "until"}
SCOPE = 4  # words after a negator that it reaches
_MOST_WORDS = 60_000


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
        self._negates = np.array([negates(word) for word in self.words])
        self._ends_scope = np.array([ends_scope(word) for word in self.words])
        self._ends_scope[RARE] = False

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> "Lexicon":
        counts = Counter(chain.from_iterable(sentences)).most_common(_MOST_WORDS)
        return cls(["<edge>", "<rare>", *(word for word, count in counts if count > 1)])

    def __len__(self) -> int:
        return len(self.words)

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
        negator = np.maximum.accumulate(np.where(self._negates[words], places, -SCOPE - 1))[:-1]
        end = np.maximum.accumulate(np.where(self._ends_scope[words], places, 0))[1:]
        negated = (negator > end) & (places[1:] - negator <= SCOPE)
        singles = np.where(negated, size + words[1:], words[1:])
        pairs = (2 + words[:-1]) * size + words[1:]  # numbered after both kinds of single
        return np.column_stack([singles, pairs])


def look_up(known: Ints, keys: Ints) -> Ints:
    """Where each key stands in the sorted `known`; `len(known)` for one that is not there."""
    places = np.searchsorted(known, keys)
    return np.where(known.take(places, mode="clip") == keys, places, len(known))
