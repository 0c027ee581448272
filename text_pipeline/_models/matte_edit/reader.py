"""How far a sentence is in a style, and what each word means to the search.

Both are learned from exemplars, and spread over unlabelled text.

A ridge regression reads the exemplars' states, and a model of words and word pairs learns from its
opinions of unlabelled sentences. Those that the two are surest of give the style's direction in s̃.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit

from text_pipeline._data.words import is_plain
from text_pipeline._models.matte_edit.ngrams import (
    RARE,
    SCOPE,
    Lexicon,
    Numbered,
    Usage,
    is_negated,
    look_up,
    negates,
)
from theory_checks._types import Floats, Ints

_LINE_RIDGE = 1.5  # times the number of coordinates
_WORD_RIDGE, _LEAST_COUNT = 4.0, 2
_PAIR_SCALE, _VECTOR_SCALE = 0.6, 2.0  # of their weights' priors, beside a word's own
_OTHER_DOMAINS = 0.5  # the weight of a sentence from a domain without the exemplars
_OPINION_SLOPE = 4  # of the logit that the words are to give a sentence, in the line's opinion
_MOST_TRUST = 1.5  # a sentence weighs as much as that opinion is strong, up to this
_ITERATIONS = 50
_NEGATED_SHARE = 0.5  # of a word's weight, that holds in reverse after a negator

MOST_PULL = 0.6  # of a word for a style, beyond which no more is gained
_POLAR = 0.15  # the pull from which a word counts for or against the style
_GRADING = 0.7  # the share that is added to an adjective's pull
_TOPIC = 0.2  # what is taken off a rare noun's
_HALF_FLIP = 0.35  # what is added to the leftover of an adjective against the style
_FUNCTION_WORD = 1.5e-3  # the share of all words from which one carries little content
# The `Usage.grading` from which a word is surely an adjective, and the `naming` for a noun.
_SURE_ADJECTIVE, _SURE_NOUN = 0.15, 0.25
_MOST_SHRINKING = 5  # doubt divides a word's weight by at most this
_HALF_FLIP_ONSET = 0.1  # the excess weight over which `_HALF_FLIP` comes into force
# A word is neutral up to 0.75 times `_POLAR`, and fades to not neutral at all at 2.25 times.
_NEUTRAL_FADE = 1.5
# These go with a style and yet serve its opposite as well.
_INTENSIFIERS = (
    "very",
    "so",
    "really",
    "super",
    "extremely",
    "absolutely",
    "always",
    "just",
    "also",
)

_CONTEXTS = 128  # the commonest words, which are mostly those of grammar
_YIELDED = 0.3  # the share of an adjective's own weight that gives way to its conjuncts'


@dataclass(frozen=True, eq=False)
class Reader:
    """Two opinions, each positive in the style and of unit spread over the exemplars' domains.

    `line` reads the backbone's state. `weights`, of words and word pairs, need no backbone and
    say which words carry the style. Each ends with its intercept.
    """

    line: Floats
    features: Ints
    weights: Floats

    def by_state(self, standardised: Floats) -> Floats:
        return standardised @ self.line[:-1] + self.line[-1]

    def by_words(self, lexicon: Lexicon, text: Numbered) -> Floats:
        return np.bincount(text.rows, self.by_place(lexicon, text), len(text)) + self.weights[-1]

    def by_place(self, lexicon: Lexicon, text: Numbered) -> Floats:
        """What each place but the first adds to the words' opinion."""
        places = look_up(self.features, lexicon.features(text))
        return np.where(places < len(self.features), self.weights[places], 0).sum(axis=1)

    def of_words(self, lexicon: Lexicon) -> Floats:
        """[2, words]: each word's own weight, and its weight after a negator."""
        return self.weights[: 2 * len(lexicon)].reshape(2, -1)

    def blended(self, other: "Reader") -> "Reader":
        """The mean of two that were fitted to one pool."""
        return Reader(
            (self.line + other.line) / 2, self.features, (self.weights + other.weights) / 2
        )

    def opposite(self) -> "Reader":
        return Reader(-self.line, self.features, -self.weights)


def fit_reader(
    pairs: Sequence[tuple[Floats, Floats]],
    states: Floats,
    text: Numbered,
    at_home: np.ndarray,
    lexicon: Lexicon,
    word_vectors: Floats,
) -> Reader:
    """`pairs` has the states of exemplars in the style and out of it, for each of some domains.

    `states` and `text` are unlabelled sentences; `at_home` marks those of the same domains.
    """
    line = _line(pairs)
    opinion = states @ line[:-1].astype(states.dtype) + line[-1]
    spread = max(float(opinion[at_home].std()), 1e-9)
    opinion = opinion / spread
    features, counts = _count_matrix(lexicon, text)
    trust = np.minimum(np.abs(opinion), _MOST_TRUST) * np.where(at_home, 1, _OTHER_DOMAINS)
    weights = _logistic(
        counts, expit(_OPINION_SLOPE * opinion), trust, _VECTOR_SCALE * word_vectors
    )
    weights /= max((counts @ weights[:-1])[at_home].std(), 1e-9)
    return Reader(line / spread, features, weights)


def reader_of_weights(weights: Floats, states: Floats, text: Numbered, lexicon: Lexicon) -> Reader:
    """From a classifier that is linear in word counts. The line learns to agree with it."""
    both = np.concatenate([weights, -_NEGATED_SHARE * weights, [0.0]])
    features = np.arange(2 * len(weights))
    opinion = Reader(np.zeros(0), features, both).by_words(lexicon, text)
    both[-1] = -np.median(opinion)
    ranked = states[np.argsort(opinion, kind="stable")]
    third = max(1, len(ranked) // 3)
    line = _line([(ranked[-third:], ranked[:third])])
    spreads = (states @ line[:-1]).std(), opinion.std()
    return Reader(line / max(spreads[0], 1e-9), features, both / max(spreads[1], 1e-9))


def _line(pairs: Sequence[tuple[Floats, Floats]]) -> Floats:
    """Ridge regression in which both sides weigh alike, and no domain's mean counts as style."""
    centres = [(inside.mean(axis=0) + outside.mean(axis=0)) / 2 for inside, outside in pairs]
    rows, signs = [], []
    for pair, centre in zip(pairs, centres, strict=True):
        for side, sign in zip(pair, (1, -1), strict=True):
            weight = np.sqrt(len(pair[0]) / len(side))
            rows.append(weight * (side - centre))
            signs.append(np.full(len(side), weight * sign))
    design = np.concatenate(rows).astype(float)
    ridge = _LINE_RIDGE * design.shape[1] * np.eye(design.shape[1])
    line = np.linalg.solve(design.T @ design + ridge, design.T @ np.concatenate(signs))
    return np.append(line, -np.mean(centres, axis=0) @ line)


def _count_matrix(lexicon: Lexicon, text: Numbered) -> tuple[Ints, scipy.sparse.csr_array]:
    """Every word, plain and negated, and the pairs that recur; and each sentence's counts."""
    found = lexicon.features(text)
    pairs, counts = np.unique(found[:, 1], return_counts=True)
    features = np.append(np.arange(2 * len(lexicon)), pairs[counts >= _LEAST_COUNT])
    places = text.rows.repeat(2), look_up(features, found).ravel()
    shape = len(text), len(features) + 1
    return features, scipy.sparse.csr_array((np.ones(found.size), places), shape)[:, :-1]


def _logistic(
    counts: scipy.sparse.csr_array, targets: Floats, trust: Floats, vectors: Floats
) -> Floats:
    """A word's weight is its own plus a line through its vector, which rare words lean on."""
    size, words = counts.shape[1], 2 * len(vectors)
    scales = np.where(np.arange(size) < words, 1, _PAIR_SCALE)

    def weights_of(free: Floats) -> Floats:
        weights = scales * free[:size]
        weights[:words] += (free[size:-1].reshape(2, -1).astype(vectors.dtype) @ vectors.T).ravel()
        return np.append(weights, free[-1])

    def loss(free: Floats) -> tuple[float, Floats]:
        logits = counts @ weights_of(free)[:-1] + free[-1]
        errors, pull = trust * (expit(logits) - targets), _WORD_RIDGE * free[:-1]
        value = trust @ (np.logaddexp(0, logits) - targets * logits) + pull @ free[:-1] / 2
        slopes = counts.T @ errors
        shared = slopes[:words].reshape(2, -1).astype(vectors.dtype) @ vectors
        return value, np.append(np.append(scales * slopes, shared) + pull, errors.sum())

    start = np.zeros(size + 2 * vectors.shape[1] + 1)
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}
    )
    return weights_of(found.x)


class WordTraits:
    """`pulls` is [2, words]: each word's for the style, plain and after a negator.

    From 0 to 1, `naming` is how far each word is a noun, `grading` an adjective, and `content` how
    far it says something other than style.
    """

    def __init__(self, lexicon: Lexicon, usage: Usage, reader: Reader) -> None:
        self._lexicon = lexicon
        adjective = _adjectives(usage)
        noun = np.minimum(1, usage.naming / _SURE_NOUN) * (1 - adjective)
        self._rarity = _rarity(usage)

        # A name of a thing may go with a style, as "manager" does with complaints, yet is content.
        doubt = _POLAR * (noun + (1 - adjective) / 2) + _TOPIC * noun * self._rarity
        read = _reader_weights(lexicon, reader)
        sizes = np.abs(read) * (1 + _GRADING * adjective) - doubt
        self.pulls = np.sign(read) * np.maximum(sizes, np.abs(read) / _MOST_SHRINKING)

        # Even a mild adjective, if left behind, makes a sentence contradict itself.
        excess = np.maximum(0, -self.pulls - _POLAR)
        onset = np.tanh(excess / _HALF_FLIP_ONSET)
        self._leftover = excess + _HALF_FLIP * adjective * onset

        fade = np.abs(self.pulls[0]) / (_NEUTRAL_FADE * _POLAR)
        neutral = np.clip(_NEUTRAL_FADE - fade, 0, 1)
        self.content = neutral * (self._rarity + noun) / 2
        self.content[RARE] = 1
        self.naming, self.grading = noun, adjective

    def pulls_in(self, text: Numbered) -> Floats:
        """Of each place but the first: positive for the style, and turned by a negator."""
        return self.pulls.ravel()[self._lexicon.features(text)[:, 0]]

    def leftovers(self, text: Numbered) -> Floats:
        """Of each place but the first: how much its word speaks against the style."""
        return self._leftover.ravel()[self._lexicon.features(text)[:, 0]]

    def pulls_after(self, before: Sequence[str], words: Sequence[str]) -> list[float]:
        """As `pulls_in`, of these `words` where they follow those `before`."""
        pulls, read = [], list(before[-SCOPE:])
        for word in words:
            number = self._lexicon.number_of(word)
            pulls.append(self.pulls.item(int(is_negated(read)), number))
            read.append(word)
        return pulls

    def is_polar(self, word: str) -> bool:
        return negates(word) or abs(self.pulls[0, self._lexicon.number_of(word)]) > _POLAR

    def is_rare(self, word: str) -> bool:
        return bool(self._rarity[self._lexicon.number_of(word)] > 0)


class Company:
    """`before` and `after` are a unit vector for each word, of its neighbours on that side.

    Words of one part of speech and one inflection have like vectors.
    """

    def __init__(self, usage: Usage) -> None:
        size = len(usage.naming)
        pairs = np.searchsorted(usage.runs, size * size)
        first, second = np.divmod(usage.runs[:pairs], size)
        self.before = _profiles(second, first, usage.counts[:pairs], size)
        self.after = _profiles(first, second, usage.counts[:pairs], size)


def spread_to_conjuncts(reader: Reader, lexicon: Lexicon, usage: Usage) -> Reader:
    """Adjectives that "and" joins tend to share a style, so a rare one learns from the others."""
    size = len(lexicon)
    triples = slice(np.searchsorted(usage.runs, size * size), len(usage.runs))
    pairs, last = np.divmod(usage.runs[triples], size)
    first, middle = np.divmod(pairs - size, size)
    joined = (middle == lexicon.numbers.get("and", -1)) & (first > RARE) & (last > RARE)
    words, others = np.append(first[joined], last[joined]), np.append(last[joined], first[joined])
    adjective = _adjectives(usage)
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


def _adjectives(usage: Usage) -> Floats:
    """From 0 to 1: how far each word is one."""
    return np.minimum(1, usage.grading / _SURE_ADJECTIVE)


def _rarity(usage: Usage) -> Floats:
    counts = usage.word_counts
    rarity = np.clip(np.log(_FUNCTION_WORD * counts.sum() / (counts + 1)), 0, 1)
    rarity[RARE] = 1
    return rarity


def _reader_weights(lexicon: Lexicon, reader: Reader) -> Floats:
    """[2, words], as `Reader.of_words`, but 0 for the words that an edit should ignore."""
    matters = [is_plain(word) and word not in _INTENSIFIERS for word in lexicon.words]
    return np.where(matters, reader.of_words(lexicon), 0.0)
