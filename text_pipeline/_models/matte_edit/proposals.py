"""The intervention of section 5.3 at each gap: keep c, move s̃, and decode phrases."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.backbone import Keys
from text_pipeline._models.matte_edit.decoder import Gaps, neighbours_of
from text_pipeline._models.matte_edit.drafts import Plan
from text_pipeline._models.matte_edit.features import with_gaps
from text_pipeline._models.matte_edit.model import EditModel, Style
from text_pipeline._models.matte_edit.ngrams import EDGE
from text_pipeline._models.matte_edit.phrases import Phrase
from text_pipeline._models.matte_edit.search_weights import SearchWeights

_TILTS = (0, 1, 2)  # phrases are ranked with each of these multiples of the reader's tilt
_SHORTLIST = 8  # phrases of each ranking
_MOST_POLARITY = 0.8  # of a phrase, in the tilt
_IN_STYLE_SLOPE = 20  # of the logit that a phrase is in the style, in its polarity


class Question(NamedTuple):
    keys: Keys
    plan: Plan
    whole: Tensor | None  # the source's mean state; without it, that with the gaps stands in
    u: int | None  # None for the nearest


class Proposer:
    def __init__(self, model: EditModel, style: Style, weights: SearchWeights) -> None:
        self._model, self._weights = model, weights
        self._middle = model.tensor((style.inside + style.outside) / 2)
        self._step = model.tensor((style.inside - style.outside) / 2)
        text = model.lexicon.number(model.phrases)
        of_words = style.reader.of_words(model.lexicon).ravel()[model.lexicon.features(text)[:, 0]]
        polarity = np.bincount(text.rows, np.where(text.words[1:] == EDGE, 0, of_words))
        excess = model.tensor(_IN_STYLE_SLOPE * (polarity - weights.polar))
        self._in_style = torch.nn.functional.logsigmoid(excess)
        self._tilt = weights.tilt * model.tensor(polarity.clip(-_MOST_POLARITY, _MOST_POLARITY))

    @torch.no_grad()
    def propose(self, questions: Sequence[Question]) -> Iterator[dict[Phrase, float]]:
        """For each gap in turn, likely phrases and their log-probabilities."""
        model, (log_p,) = self._model, self.log_probabilities(questions)
        # The reader's tilt has the wrong sign after a negator, so the plain ranking gets a say.
        ranked = [
            (log_p + times * self._tilt).topk(min(_SHORTLIST, len(self._tilt))) for times in _TILTS
        ]
        chosen = torch.cat([ranking.indices for ranking in ranked], dim=1)
        in_style = (log_p + self._in_style).logsumexp(dim=1, keepdim=True)
        log_p = log_p - self._weights.given * in_style
        for numbers, values in zip(chosen.tolist(), log_p.gather(1, chosen).tolist(), strict=True):
            yield {model.phrases[n]: value for n, value in zip(numbers, values, strict=True)}

    @torch.no_grad()
    def log_probabilities(
        self, questions: Sequence[Question], gaps_at_once: int | None = None
    ) -> Iterator[Tensor]:
        """Parts of [gaps, phrases]."""
        model, device = self._model, self._model.backbone.device
        hidden, states, _ = model.backbone.read([with_gaps(q.keys, q.plan) for q in questions])
        wholes = [
            own if q.whole is None else q.whole for q, own in zip(questions, hidden, strict=True)
        ]
        z = model.network.encoder.latents(hidden, torch.stack(wholes))
        if self._weights.intervene:
            nearest = model.nearest_domains(torch.stack(wholes)).tolist()
            u = [near if q.u is None else q.u for q, near in zip(questions, nearest, strict=True)]
            z = self._intervened(z, torch.tensor(u, device=device))
        sentence = [row for row, question in enumerate(questions) for _ in question.plan]
        near = [row for q in questions for row in neighbours_of(model.lexicon, q.keys, q.plan)]
        columns = torch.tensor(sentence, device=device), states, torch.tensor(near, device=device)
        parts = (column.split(gaps_at_once or len(states)) for column in columns)
        for part in zip(*parts, strict=True):
            yield model.network.decoder(z, Gaps(z, *part)).log_softmax(dim=1)

    def _intervened(self, z: Tensor, u: Tensor) -> Tensor:
        network, step = self._model.network, self._step
        c, s = z[None].tensor_split([network.settings.content_dim], dim=2)
        seen = network.seen_domains(u)
        offset = network.exogenous_style(c, s, seen) - self._middle
        aside = offset - (offset @ step)[..., None] * step / (step @ step).clamp(min=1e-12)
        moved = self._middle + self._weights.push * step + self._weights.keep * aside
        return network.intervene(c, seen, moved)[0]
