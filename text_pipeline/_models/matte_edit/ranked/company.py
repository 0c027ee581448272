"""The company that words keep in the corpus: which can stand for which, and what follows what."""

import numpy as np

from text_pipeline._models.matte_edit.ngrams import EDGE, RARE, Lexicon, Numbered, look_up
from text_pipeline._models.matte_edit.reader import Reader
from text_pipeline._models.matte_edit.usage import Usage
from text_pipeline._models.matte_edit.word_traits import SURE_ADJECTIVE
from theory_checks._types import Floats

_CONTEXTS = 128  # the commonest words, which are mostly those of grammar
_BACK_OFF = 20.0  # counts that a shorter context is worth
_YIELDED = 0.3  # the share of an adjective's own weight that gives way to its conjuncts'
_NEGATED_SHARE = 0.5  # of that change, which holds in reverse after a negator


class Company:
    """`before` and `after` are a unit vector for each word, of its neighbours on that side.

    Words of one part of speech and one inflection have like vectors.
    """

    def __init__(self, usage: Usage) -> None:
        self._usage, size = usage, len(usage.naming)
        pairs = np.searchsorted(usage.runs, size * size)
        first, second = np.divmod(usage.runs[:pairs], size)
        self.before = _profiles(second, first, usage.counts[:pairs], size)
        self.after = _profiles(first, second, usage.counts[:pairs], size)

    def gains(self, text: Numbered) -> Floats:
        """For each place but the first, the nats that the two words before it save."""
        usage, words, size = self._usage, text.words, len(self.before)
        keys = words[:-1] * size + words[1:]
        pairs = usage.counts[look_up(usage.runs, keys)]
        triples = usage.counts[look_up(usage.runs, (keys[:-1] + size) * size + words[2:])]
        counts = usage.word_counts[words] + 1.0
        alone = counts[1:] / usage.word_counts.sum()
        chance = (pairs + _BACK_OFF * alone) / (counts[:-1] + _BACK_OFF)
        by_triple = (triples + _BACK_OFF * chance[1:]) / (pairs[:-1] + _BACK_OFF)
        chance[1:] = np.where(words[1:-1] == EDGE, chance[1:], by_triple)
        return np.where(words[1:] == RARE, 0.0, np.log(chance / alone))


def spread_to_conjuncts(reader: Reader, lexicon: Lexicon, usage: Usage) -> Reader:
    """Adjectives that "and" joins tend to share a style, so a rare one learns from the others."""
    size = len(lexicon)
    triples = slice(np.searchsorted(usage.runs, size * size), len(usage.runs))
    pairs, last = np.divmod(usage.runs[triples], size)
    first, middle = np.divmod(pairs - size, size)
    joined = (middle == lexicon.numbers.get("and", -1)) & (first > RARE) & (last > RARE)
    words, others = np.append(first[joined], last[joined]), np.append(last[joined], first[joined])
    adjective = np.minimum(1, usage.grading / SURE_ADJECTIVE)
    trust = np.tile(np.sqrt(usage.counts[triples][joined]), 2) * adjective[others]
    own = reader.of_words(lexicon)[0]
    lent = np.bincount(words, trust * own[others], size) / (np.bincount(words, trust, size) + 1)
    change = adjective * (lent - _YIELDED * own)
    weights = reader.weights.copy()
    weights[: 2 * size] += np.append(change, -_NEGATED_SHARE * change)
    return Reader(reader.line, reader.features, weights)


def _profiles(words: np.ndarray, others: np.ndarray, counts: np.ndarray, size: int) -> Floats:
    table, common = np.zeros((size, _CONTEXTS), np.float32), others < _CONTEXTS
    table[words[common], others[common]] = np.sqrt(counts[common])
    return table / np.linalg.norm(table, axis=1, keepdims=True).clip(1e-9)
