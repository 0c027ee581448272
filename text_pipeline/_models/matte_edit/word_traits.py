"""What each word means to the search: its pull towards a style, and the cost of editing it."""

from collections.abc import Sequence

import numpy as np

from text_pipeline._data.spans import is_plain
from text_pipeline._models.matte_edit.ngrams import (
    RARE,
    SCOPE,
    Lexicon,
    Numbered,
    is_negated,
    negates,
)
from text_pipeline._models.matte_edit.reader import Reader
from text_pipeline._models.matte_edit.search_weights import SearchWeights
from text_pipeline._models.matte_edit.usage import Usage
from theory_checks._types import Floats, Ints

_FUNCTION_WORD = 1.5e-3  # the share of all words from which one carries little content
# The `Usage.grading` from which a word is surely an adjective, and the `naming` for a noun.
SURE_ADJECTIVE, _SURE_NOUN = 0.15, 0.25
_MOST_SHRINKING = 5  # doubt divides a word's weight by at most this
_HALF_FLIP_ONSET = 0.1  # the excess weight over which `half_flip` comes into force
# A word is neutral up to 0.75 times `polar`, and fades to not neutral at all at 2.25 times.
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


class WordTraits:
    def __init__(
        self, lexicon: Lexicon, usage: Usage, reader: Reader, weights: SearchWeights
    ) -> None:
        self._lexicon, self._polar = lexicon, weights.polar
        # Each of these is from 0 to 1, for each word.
        adjective = np.minimum(1, usage.grading / SURE_ADJECTIVE)
        noun = np.minimum(1, usage.naming / _SURE_NOUN) * (1 - adjective)
        self._rarity = _rarity(usage)

        # A name of a thing may go with a style, as "manager" does with complaints, yet is content.
        doubt = weights.polar * (noun + (1 - adjective) / 2) + weights.topic * noun * self._rarity
        read = _reader_weights(lexicon, reader)
        sizes = np.abs(read) * (1 + weights.grading * adjective) - doubt
        self._polarity = np.sign(read) * np.maximum(sizes, np.abs(read) / _MOST_SHRINKING)

        # Even a mild adjective, if left behind, makes a sentence contradict itself.
        excess = np.maximum(0, -self._polarity - weights.polar)
        onset = np.tanh(excess / _HALF_FLIP_ONSET)
        self._leftover = excess + weights.half_flip * adjective * onset

        fade = np.abs(self._polarity[0]) / (_NEUTRAL_FADE * weights.polar)
        neutral = np.clip(_NEUTRAL_FADE - fade, 0, 1)
        costs = weights.word + neutral * (weights.content * self._rarity + weights.naming * noun)
        self._costs = dict(zip(lexicon.words, costs.tolist(), strict=True))
        self._content = (neutral * (self._rarity + noun) / 2).tolist()
        self.naming, self.negated_pulls = noun, self._polarity[1]
        self._unknown_cost = weights.word + weights.content + weights.naming

    def polarities(self, text: Numbered) -> Floats:
        """Of each place but the first: positive for the style, and turned by a negator."""
        return self._polarity.ravel()[self._lexicon.features(text)[:, 0]]

    def leftovers(self, text: Numbered) -> Floats:
        """Of each place but the first: how much its word speaks against the style."""
        return self._leftover.ravel()[self._lexicon.features(text)[:, 0]]

    def cost(self, word: str) -> float:
        """Of removing it."""
        return self._costs.get(word, self._unknown_cost)

    def content(self, word: str) -> float:
        """From 0 to 1: how far it says something other than style."""
        number = self._lexicon.numbers.get(word)
        return 1.0 if number is None else self._content[number]

    def pulls_after(self, before: Sequence[str], words: Sequence[str]) -> list[float]:
        """As `polarities`, of these `words` where they follow those `before`."""
        pulls, read = [], list(before[-SCOPE:])
        for word in words:
            number = self._lexicon.numbers.get(word, RARE)
            pulls.append(self._polarity.item(int(is_negated(read)), number))
            read.append(word)
        return pulls

    def pulls_of(self, numbers: Ints) -> Floats:
        """[2, numbers]: of each word, plain and after a negator."""
        return self._polarity[:, numbers]

    def is_polar(self, word: str) -> bool:
        polarity = self._polarity[0, self._lexicon.numbers.get(word, RARE)]
        return negates(word) or abs(polarity) > self._polar

    def is_rare(self, word: str) -> bool:
        return bool(self._rarity[self._lexicon.numbers.get(word, RARE)] > 0)


def _rarity(usage: Usage) -> Floats:
    counts = usage.word_counts
    rarity = np.clip(np.log(_FUNCTION_WORD * counts.sum() / (counts + 1)), 0, 1)
    rarity[RARE] = 1
    return rarity


def _reader_weights(lexicon: Lexicon, reader: Reader) -> Floats:
    """[2, words], as `Reader.of_words`, but 0 for the words that an edit should ignore."""
    matters = [is_plain(word) and word not in _INTENSIFIERS for word in lexicon.words]
    return np.where(matters, reader.of_words(lexicon), 0.0)
