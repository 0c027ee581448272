"""What a draft is worth: the style that it reaches, less what its edits cost."""

from collections.abc import Sequence

import numpy as np

from text_pipeline._core.backbone import Keys
from text_pipeline._data.spans import is_plain
from text_pipeline._models.matte_edit.drafts import Draft, Fill, trimmed
from text_pipeline._models.matte_edit.knobs import Knobs
from text_pipeline._models.matte_edit.model import EditModel, Style
from text_pipeline._models.matte_edit.ngrams import RARE, Numbered, negates
from text_pipeline._models.matte_edit.phrases import Phrase, Span
from theory_checks._types import Floats

_FUNCTION_WORD = 1.5e-3  # the share of all words from which one carries little content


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


class Critic:
    def __init__(self, model: EditModel, style: Style, knobs: Knobs, strength: float) -> None:
        self.model, self.reader, self.knobs, self._strength = model, style.reader, knobs, strength
        lexicon, counts = model.lexicon, model.usage.word_counts
        plain = np.array([is_plain(word) for word in lexicon.words])
        grading = np.minimum(1, model.usage.grading / 0.15)
        naming = np.minimum(1, model.usage.naming / 0.25) * (1 - grading)
        weights = self.reader.of_words(lexicon) * plain
        weights[:, [lexicon.numbers.get(word, RARE) for word in _INTENSIFIERS]] = 0
        # A name of a thing may go with a style, as "manager" does with complaints, yet is content.
        self._rarity = np.clip(np.log(_FUNCTION_WORD * counts.sum() / (counts + 1)), 0, 1)
        self._rarity[RARE] = 1
        doubt = knobs.polar * (naming + (1 - grading) / 2) + knobs.topic * naming * self._rarity
        sizes = np.abs(weights) * (1 + knobs.grading * grading) - doubt
        self._weights = np.sign(weights) * np.maximum(sizes, np.abs(weights) / 5)
        excess = np.maximum(0, -self._weights - knobs.polar)
        # Even a mild adjective, if left behind, makes a sentence contradict itself.
        self._leftovers = (excess + knobs.half_flip * grading * np.tanh(excess / 0.1)).ravel()
        neutral = np.clip(1.5 - np.abs(self._weights[0]) / (1.5 * knobs.polar), 0, 1)
        costs = knobs.word + neutral * (knobs.content * self._rarity + knobs.naming * naming)
        self._costs = dict(zip(lexicon.words, costs.tolist(), strict=True))
        self._unknown_cost = knobs.word + knobs.content + knobs.naming
        words = [phrase[0] for phrase in model.phrases if len(phrase) == 1]
        meanings = model.network.decoder.meanings.cpu().numpy()
        meanings = meanings / np.linalg.norm(meanings, axis=1, keepdims=True).clip(1e-9)
        self._meanings = dict(zip(words, meanings, strict=True))

    def by_words(self, sentences: Sequence[Keys]) -> Floats:
        return self.reader.by_words(self.model.lexicon, self.model.lexicon.number(sentences))

    def against(self, keys: Keys) -> Floats:
        """Each word's influence: how far the sentence moves towards the style without it."""
        without = [[*keys[:place], *keys[place + 1 :]] for place in range(len(keys))]
        opinions = self.by_words([keys, *without])
        own = self._weights.ravel()[self._word_features(self.model.lexicon.number([keys]))[:-1]]
        return (opinions[1:] - opinions[0]) / 4 - own * 3 / 4

    def leftover(self, text: Numbered) -> Floats:
        """The weight of the words that still speak against the style."""
        weights = self._leftovers[self._word_features(text)]
        return np.bincount(text.rows, weights, len(text)).astype(float)

    def worth(self, drafts: Sequence[Draft], by_state: Floats | None = None) -> Floats:
        """Without the backbone's opinion `by_state`, that of the words stands in for it."""
        knobs, text = self.knobs, self.model.lexicon.number(draft.keys for draft in drafts)
        by_words = self.reader.by_words(self.model.lexicon, text)
        opinions = np.stack([by_words, by_words if by_state is None else by_state])
        shortfall = np.logaddexp(0, knobs.slope * (knobs.margin - opinions)).mean(axis=0)
        # Bounded, so that a sentence far from the style is not worth any price.
        missed = knobs.style * 3 * np.tanh(shortfall / 3) + knobs.leftover * self.leftover(text)
        merits = np.array([draft.merit for draft in drafts])
        return merits - self._strength * missed - knobs.oddness * self.model.usage.oddness(text)

    def fill(self, keys: Keys, span: Span, phrase: Phrase, log_p: float) -> Fill | None:
        """None for a phrase that changes nothing, or that cannot stand there."""
        (start, end), phrase = trimmed(keys, span, phrase)
        old, after = keys[start:end], [*phrase, *keys[end : end + 1]]
        if not (old or phrase) or not any(map(is_plain, [*keys[:start], *phrase, *keys[end:]])):
            return None
        if any(
            len(word) == 1 and word not in "ai" for word in phrase
        ):  # debris of "it s" and the like
            return None
        if not start and not after[0][0].isalnum():
            return None
        article = keys[start - 1] if start else ""
        if article in ("a", "an") and (not after or (after[0][0] in "aeiou") != (article == "an")):
            return None
        written = [word for word in phrase if word not in old]
        if any(word in keys and (self._is_rare(word) or self._is_polar(word)) for word in written):
            return None
        removed = [word for word in old if word not in phrase]
        cost = sum(self._costs.get(word, self._unknown_cost) for word in removed)
        cost += sum(self.knobs.word + self._costs[word] for word in written) / 2
        cost += self.knobs.deletion * (not written and not any(map(negates, removed)))
        cost += self.knobs.idle * (not any(map(self._is_polar, removed + written)))
        known = [self._meanings[word] for word in removed if word in self._meanings]
        likeness = max((a @ self._meanings[b] for a in known for b in written), default=0.0)
        merit = self.knobs.fit * log_p + self.knobs.likeness * (min(likeness, 0.6) - 0.6) - cost
        return Fill((start, end), phrase, float(merit))

    def _is_polar(self, word: str) -> bool:
        weights = self._weights[:, self.model.lexicon.numbers.get(word, RARE)]
        return negates(word) or abs(weights[0]) > self.knobs.polar

    def _is_rare(self, word: str) -> bool:
        return bool(self._rarity[self.model.lexicon.numbers[word]] > 0)

    def _word_features(self, text: Numbered) -> np.ndarray:
        return self.model.lexicon.features(text)[:, 0]
