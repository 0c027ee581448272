"""How far a sentence is in a style, learned from exemplars and spread over unlabelled text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit

from text_pipeline._models.matte_edit.ngrams import Lexicon, Numbered, look_up
from theory_checks._types import Floats, Ints

_LINE_RIDGE = 1.5  # times the number of coordinates
_WORD_RIDGE, _LEAST_COUNT = 4.0, 2
_PAIR_SCALE, _VECTOR_SCALE = 0.6, 2.0  # of their weights' priors, beside a word's own
_OTHER_DOMAINS = 0.5  # the weight of a sentence from a domain without the exemplars
_OPINION_SLOPE = 4  # of the logit that the words are to give a sentence, in the line's opinion
_MOST_TRUST = 1.5  # a sentence weighs as much as that opinion is strong, up to this
_ITERATIONS = 50
_NEGATED_SHARE = 0.5  # of a classifier's weight, that holds in reverse after a negator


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
