"""How the corpus uses its words: which never meet, which name things, and which grade them."""

from dataclasses import dataclass

import numpy as np

from text_pipeline._models.matte_edit.ngrams import EDGE, RARE, Lexicon, Numbered, look_up
from theory_checks._types import Floats, Ints

_DETERMINERS = ("the", "my", "our", "their", "your", "his", "her", "this", "these", "3")
_GRADERS = ("very", "so", "too", "really", "super", "pretty", "quite", "is", "was", "are", "were")
_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class Usage:
    """`runs` are the sorted keys of the word pairs and triples that occur. `counts` ends in 0."""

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

    def oddness(self, text: Numbered) -> Floats:
        """Nats by which a sentence's pairs and triples are rarer than their parts would suggest."""
        words = text.words
        pairs, triples = (
            self.counts[look_up(self.runs, keys)] for keys in _runs(words, len(self.naming))
        )
        alone = self.word_counts[words] + 1.0
        odd = _shortfall(pairs, alone[:-1] * alone[1:] / self.word_counts.sum())
        inner = _shortfall(triples, pairs[:-1] / alone[1:-1] * pairs[1:])
        odd[1:] += np.where(words[1:-1] == EDGE, 0, inner)
        odd[(words[1:] == RARE) | (words[:-1] == RARE)] = 0
        return np.bincount(text.rows, odd, len(text)).astype(float)


def _runs(words: Ints, size: int) -> tuple[Ints, Ints]:
    pairs = words[:-1] * size + words[1:]
    return pairs, (pairs[:-1] + size) * size + words[2:]


def _shortfall(seen: Ints, expected: Floats) -> Floats:
    # Half of what chance gives is still ordinary.
    return np.maximum(0, np.log((expected / 2 + _SMOOTHING) / (seen + _SMOOTHING)))
