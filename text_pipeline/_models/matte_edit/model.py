"""A trained matte-edit, and a style that is fitted to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.backbone import Backbone, Keys
from text_pipeline._data.spans import is_plain
from text_pipeline._models.matte_edit.network import EditMatte
from text_pipeline._models.matte_edit.ngrams import RARE, Lexicon, Numbered
from text_pipeline._models.matte_edit.phrases import Phrase
from text_pipeline._models.matte_edit.proofreader import Proofreader
from text_pipeline._models.matte_edit.reader import Reader, fit_reader
from text_pipeline._models.matte_edit.usage import Usage
from theory_checks._types import Floats, Ints

_END_SHARE = 0.3  # of the pool, at each end of a style's line
_CONTRAST_SENTENCES = 1000  # of the pool, that stand in for a style's opposite
_CENTRING_WORDS = 8000  # the commonest


@dataclass(frozen=True, eq=False)
class Pool:
    """The unlabelled sentences that the backbone has read, and a view of each that has one."""

    words: Ints
    u: Ints
    states: np.ndarray
    viewed: Ints
    z: Floats


@dataclass(frozen=True, eq=False)
class Style:
    """`inside` and `outside` are the mean s̃ at the reader's two ends of the pool."""

    reader: Reader
    inside: Floats
    outside: Floats

    def opposite(self) -> "Style":
        return Style(self.reader.opposite(), self.outside, self.inside)


@dataclass(frozen=True, eq=False)
class EditModel:
    backbone: Backbone
    network: EditMatte
    lexicon: Lexicon
    phrases: list[Phrase]
    usage: Usage
    proofreader: Proofreader
    centres: Floats  # each domain's mean standardised state

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.backbone.device)

    def standardised(self, states: Tensor) -> Floats:
        return self.network.encoder.style.standardised(states).cpu().numpy()

    def nearest_domains(self, states: Tensor) -> Ints:
        return (self.standardised(states) @ self.centres.T - (self.centres**2).sum(1) / 2).argmax(1)

    @cached_property
    def word_vectors(self) -> Floats:
        """Of unit length for plain words, and 0 for the rest."""
        vectors = self.backbone.word_vectors(self.lexicon.words).cpu().numpy()
        plain = np.array([is_plain(word) for word in self.lexicon.words])
        vectors -= vectors[RARE + 1 :][:_CENTRING_WORDS].mean(axis=0)
        return np.where(plain[:, None], vectors / np.linalg.norm(vectors, axis=1, keepdims=True), 0)

    @torch.no_grad()
    def fit_style(
        self, pool: Pool, exemplars: Mapping[int, tuple[Sequence[Keys], Sequence[Keys]]]
    ) -> Style:
        """From sentences in and out of the style, by domain. The pool can be the latter."""
        states, pairs = self.standardised(self.tensor(pool.states)), []
        for domain, sides in exemplars.items():
            inside, outside = (self.standardised(self.backbone.read(side).means) for side in sides)
            others = states[pool.u == domain][:_CONTRAST_SENTENCES]
            pairs.append((inside, outside if len(outside) else others))
        text, at_home = Numbered.of(pool.words), np.isin(pool.u, list(exemplars))
        reader = fit_reader(pairs, states, text, at_home, self.lexicon, self.word_vectors)
        opinion = (reader.by_state(states) + reader.by_words(self.lexicon, text))[pool.viewed]
        c, s = self.tensor(pool.z)[None].tensor_split([self.network.settings.content_dim], dim=2)
        u = pool.u[pool.viewed]
        seen = self.network.seen_domains(torch.tensor(u, device=c.device))
        exogenous = self.network.exogenous_style(c, s, seen)[0].cpu().numpy()
        ranked = [exogenous[u == one][opinion[u == one].argsort()] for one in exemplars]
        ends = [(rows, max(1, round(_END_SHARE * len(rows)))) for rows in ranked]
        return Style(
            reader,
            np.concatenate([rows[-count:] for rows, count in ends]).mean(axis=0),
            np.concatenate([rows[:count] for rows, count in ends]).mean(axis=0),
        )
