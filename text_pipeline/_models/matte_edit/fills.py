"""The spans of a sentence that are worth hiding, and their fills: the decoder's, and grammar's."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.backbone import GAP, Keys
from text_pipeline._data.words import adds_rude, is_plain
from text_pipeline._models.matte_edit.drafts import Fill
from text_pipeline._models.matte_edit.features import with_gaps
from text_pipeline._models.matte_edit.grammar import (
    DEGREE_WORDS,
    LINKS,
    can_stand,
    degree_length,
    is_auxiliary,
    negations,
    tags_of,
    with_article,
)
from text_pipeline._models.matte_edit.model import EditModel, Style
from text_pipeline._models.matte_edit.network import Gaps, neighbours_of
from text_pipeline._models.matte_edit.ngrams import (
    EDGE,
    Phrase,
    Span,
    ends_scope,
    is_negated,
    negates,
)
from text_pipeline._models.matte_edit.reader import MOST_PULL
from text_pipeline._models.matte_edit.settings import Effort, Switches
from text_pipeline._models.matte_edit.signs import Guess, Inspector, Source
from theory_checks._types import Floats

Plan = tuple[Span, ...]
Proposal = tuple[Span, Phrase, Guess | None]  # none if grammar made it

_SEED, _STRONG = 0.12, 0.3  # pulls against the style
_MOST_SEEDS = 5
_LONGEST_GAP = 3
_DETERMINERS = {"a", "an", "the", "my", "our", "their", "this", "some", "his", "her", "your"}

_KEPT_ASIDE = 0.7  # the share that is kept of s̃ off the style's line, which describes the phrase
_GAPS_AT_ONCE, _WORDS_REMEMBERED = 128, 1000

# Nats that a phrase gains in the shortlist for its pull, and for being like the hidden words.
_PULL, _MEANING, _COMPANY = 10.0, 8.0, 6.0
_NEGATING = 8.0  # nats that a phrase with a negator loses in the second shortlist
_CONTRAST, _OPPOSITES = 2.0, 3  # the weight of a contrast in the third shortlist, and its length
_MOST_SURPRISE, _MOST_FIT = 14.0, 8.0  # nats
_UNRELATED = 7.0  # the nats of a word that is no opposite


def plans_of(keys: Keys, pulls: Floats, naming: Floats, free: Sequence[bool]) -> list[Plan]:
    """Sets of gaps, likeliest first. Each costs a pass of the backbone.

    `naming` is how much each word is a noun. The reader's `pulls` choose the words, where the
    paper has the Jacobian, which would cost a pass for each word.
    """
    open_places = [
        at
        for at in np.argsort(pulls, kind="stable").tolist()
        if free[at] and _may_carry_style(keys[at], pulls[at])
    ]
    seeds = [at for at in open_places if pulls[at] <= -_SEED][:_MOST_SEEDS]
    seeds += [at for at in open_places if at not in seeds and _is_listed(keys, at, seeds)]
    others = [at for at in open_places if at not in seeds and pulls[at] < 0]
    end = max((at + 1 for at, key in enumerate(keys) if is_plain(key)), default=0)
    nouns = [at for at in range(len(keys)) if free[at] and at and keys[at - 1] in _DETERMINERS]
    nouns = [at for at in nouns if naming[at] > 0.5]
    insertions: Plan = tuple((at, at) for at in nouns[:1])
    ending: Plan = ((end, end),) if end else ()
    wider = {near for at in seeds[:2] for near in (at - 1, at) if near >= 0 and free[near]}
    later = {near for at in seeds[:1] for near in (at, at + 1) if near < len(keys) and free[near]}
    # Of neighbours, such as "excellent chinese", the weaker is often no part of the style.
    alone: list[int] = []
    for at in seeds:
        if at - 1 not in alone and at + 1 not in alone:
            alone.append(at)
    direct = _joined(alone or others[:1])
    weaker = [at for at in seeds if at not in alone] + others
    plans = [direct, _joined([*wider, *seeds]), _joined(weaker[:2]), _joined([*later, *seeds])]
    if seeds and pulls[seeds[0]] <= -_STRONG:
        plans.append(insertions + ending)
    else:
        plans.insert(1, insertions + ending)
    return [plan for plan in dict.fromkeys(plans) if plan]


def _may_carry_style(key: str, pull: float) -> bool:
    """A word of grammar may go with a style, but seldom carries it."""
    if negates(key) or ends_scope(key) or key in _DETERMINERS | LINKS | DEGREE_WORDS:
        return False
    return not is_auxiliary(key) or pull <= -_STRONG


def _is_listed(keys: Keys, at: int, seeds: Sequence[int]) -> bool:
    """An adjective in a list with a seed shares its style, whatever the reader makes of it."""
    between = [keys[min(at, seed) + 1 : max(at, seed)] for seed in seeds]
    is_joined = any(words and {*words} <= {",", "and"} for words in between)
    return is_joined and "JJ" in tags_of(keys[at])


def _joined(places: Sequence[int]) -> Plan:
    spans: list[Span] = []
    for place in sorted(set(places)):
        if spans and spans[-1][1] == place and place - spans[-1][0] < _LONGEST_GAP:
            spans[-1] = spans[-1][0], place + 1
        else:
            spans.append((place, place + 1))
    return tuple(spans)


class Proposer:
    """The intervention of section 5.3 at each gap: keep c, move s̃, and decode phrases.

    Without a domain `u`, each sentence takes the nearest.
    """

    def __init__(self, model: EditModel, style: Style, u: int | None, switches: Switches) -> None:
        self._model, self._u, self._switches = model, u, switches
        self._middle = model.tensor((style.inside + style.outside) / 2)
        self._step = model.tensor((style.inside - style.outside) / 2)

    @torch.no_grad()
    def log_probabilities(
        self, planned: Sequence[tuple[Keys, Plan]]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Parts of [gaps, phrases], each with the backbone's states at its gaps."""
        model, device = self._model, self._model.backbone.device
        means, states, _ = model.backbone.read([with_gaps(keys, plan) for keys, plan in planned])
        # Unlike in training, s too is read from the sentence with its gaps, which saves a pass.
        z = model.network.encoder.latents(means, means)
        if self._switches.intervene:
            u = model.nearest_domains(means) if self._u is None else [self._u] * len(planned)
            z = self._intervened(z, torch.tensor(u, device=device))
        sentence = [row for row, (_, plan) in enumerate(planned) for _ in plan]
        near = [row for keys, plan in planned for row in neighbours_of(model.lexicon, keys, plan)]
        columns = torch.tensor(sentence, device=device), states, torch.tensor(near, device=device)
        for part in zip(*(column.split(_GAPS_AT_ONCE) for column in columns), strict=True):
            yield model.network.decoder(z, Gaps(z, *part)).log_softmax(dim=1), part[1]

    def _intervened(self, z: Tensor, u: Tensor) -> Tensor:
        network, step = self._model.network, self._step
        c, s = z[None].tensor_split([network.settings.content_dim], dim=2)
        seen = network.seen_domains(u)
        offset = network.exogenous_style(c, s, seen) - self._middle
        aside = offset - (offset @ step)[..., None] * step / (step @ step).clamp(min=1e-12)
        moved = self._middle + self._switches.push * step + _KEPT_ASIDE * aside
        return network.intervene(c, seen, moved)[0]


class FillMaker:
    def __init__(
        self, model: EditModel, inspector: Inspector, proposer: Proposer, effort: Effort
    ) -> None:
        self._model, self._inspector, self._proposer = model, inspector, proposer
        self._plans, self._count = effort.plans, min(effort.phrases, len(model.phrases))
        self._known = set(model.network.decoder.words)
        self._singles = {one: at for at, one in enumerate(model.phrases) if len(one) == 1}
        self._numbers = {one: at for at, one in enumerate(model.phrases)}
        numbers = [model.lexicon.numbers[word] for (word,) in self._singles]
        self._word_nats = model.tensor(inspector.word_nats[numbers])
        self._guess = model.network.decoder.guess
        self._answers: dict[str, Tensor] = {}  # the backbone's state, asked for a word's opposite
        self._contrasts = lru_cache(_WORDS_REMEMBERED)(self._contrasts_with)
        text = model.lexicon.number(model.phrases)
        starts, words = text.starts[:-1], text.words[1:]
        pulls = np.add.reduceat(np.where(words == EDGE, 0, inspector.words.pulls_in(text)), starts)
        negated = np.add.reduceat(inspector.words.pulls[1, words], starts)
        self._pulls = model.tensor(np.stack([pulls, negated]).clip(-MOST_PULL, MOST_PULL))
        # Grammar supplies the negations, which would otherwise crowd out the opposites.
        self._negating = model.tensor(np.array([any(map(negates, one)) for one in model.phrases]))
        self._traits = model.tensor(
            self._traits_of(
                words[starts], text.words[text.starts[1:] - 1], np.maximum.reduceat(words, starts)
            )
        )

    def fills(self, sentences: Sequence[Keys], free: Sequence[Sequence[bool]]) -> list[list[Fill]]:
        """For each sentence. `free` marks the words that may go."""
        self._ask_opposites([word for keys in sentences for word in keys])
        sources = list(map(self._inspector.source, sentences))
        plans = list(map(self._plans_of, sources, free))
        planned = [(keys, plan) for keys, own in zip(sentences, plans, strict=True) for plan in own]
        shortlists, found = self._shortlists(planned), []
        for source, is_free, own in zip(sources, free, plans, strict=True):
            keys = source.keys
            proposals: list[Proposal] = [(*one, None) for one in negations(keys, self._known)]
            for start, end in (span for plan in own for span in plan):
                for phrase, guess in next(shortlists).items():
                    proposals.append(((start, end), phrase, guess))
                    if start < end and (degree := degree_length(keys[:start])):
                        proposals.append(((start - degree, end), phrase, guess))
            found.append(self._allowed(source, is_free, proposals))
        return found

    def _plans_of(self, source: Source, free: Sequence[bool]) -> list[Plan]:
        naming = self._inspector.words.naming[list(map(self._model.lexicon.number_of, source.keys))]
        return plans_of(source.keys, source.pulls, naming, free)[: self._plans]

    def _allowed(
        self, source: Source, free: Sequence[bool], proposals: list[Proposal]
    ) -> list[Fill]:
        keys, words = source.keys, self._inspector.words
        fills: dict[tuple[Span, Phrase], Fill] = {}
        for wide_span, wide_phrase, guess in proposals:
            bare = _trimmed(keys, wide_span, wide_phrase)
            change = with_article(keys, *bare)
            (start, end), phrase = change
            old = keys[start:end]
            if change in fills or not (old or phrase) or not all(free[start:end]):
                continue
            if any(word in keys and word not in old and words.is_rare(word) for word in phrase):
                continue
            if can_stand(keys[:start], phrase, keys[end:]) and not adds_rude(old, phrase):
                guess = guess and guess._replace(contrast=self._contrast(keys, *bare))
                fills[change] = self._inspector.fill(source, *change, guess)
        return list(fills.values())

    def _contrast(self, keys: Keys, span: Span, phrase: Phrase) -> float:
        if phrase not in self._singles or span[1] != span[0] + 1:
            return 0.0
        return float(self._contrasts(keys[span[0]])[self._singles[phrase]])

    def _ask_opposites(self, words: Keys) -> None:
        """Asked "is it fresh or ...?", the backbone answers with an opposite."""
        new = sorted(filter(self._inspector.words.is_polar, {*words} - {*self._answers}))
        gaps = self._model.backbone.read([("is", "it", word, "or", GAP, "?") for word in new]).gaps
        self._answers.update(zip(new, gaps, strict=True))

    def _contrasts_with(self, word: str) -> Tensor:
        """Of each phrase."""
        contrasts = self._negating.new_zeros(len(self._model.phrases))
        if word in self._answers:
            log_p = self._guess(self._answers[word])
            contrasts[[*self._singles.values()]] = (log_p + _UNRELATED).relu()
        return contrasts

    @torch.no_grad()
    def _shortlists(self, planned: list[tuple[Keys, Plan]]) -> Iterator[dict[Phrase, Guess]]:
        """For each gap: the likeliest phrases in the style, the most alike, and opposites."""
        model, count, number_of = self._model, self._count, self._model.lexicon.number_of
        gaps = [(keys, span) for keys, plan in planned for span in plan]
        hidden = [list(map(number_of, keys[a:b])) or [EDGE] for keys, (a, b) in gaps]
        traits = self._traits_of(*np.array([[h[0], h[-1], max(h)] for h in hidden]).T)
        traits[[start == end for _, (start, end) in gaps]] = 0
        negated = [int(is_negated(keys[:start])) for keys, (start, _) in gaps]
        done = 0
        for log_p, states in self._proposer.log_probabilities(planned):
            rows = slice(done, done + len(log_p))
            done += len(log_p)
            in_style = log_p + _PULL * self._pulls[negated[rows]]
            alike = torch.addmm(in_style, model.tensor(traits[rows]), self._traits.T)
            alike -= _NEGATING * self._negating
            words = [keys[a] if b == a + 1 else GAP for keys, (a, b) in gaps[rows]]
            opposite = in_style + _CONTRAST * torch.stack(list(map(self._contrasts, words)))
            lists = (in_style, count), (alike, count), (opposite, _OPPOSITES)
            chosen = torch.cat([scores.topk(length).indices for scores, length in lists], dim=1)
            olds = [self._numbers.get(tuple(keys[a:b]), 0) for keys, (a, b) in gaps[rows]]
            guesses = self._guesses(log_p, states, chosen, olds, self._pulls[negated[rows]])
            for numbers, own in zip(chosen.tolist(), guesses.tolist(), strict=True):
                yield {model.phrases[n]: Guess(*one) for n, one in zip(numbers, own, strict=True)}

    def _guesses(
        self, log_p: Tensor, states: Tensor, chosen: Tensor, olds: list[int], pulls: Tensor
    ) -> Tensor:
        """[gaps, chosen phrases, the fields of a `Guess` but its contrast]."""
        _, _, rarest, lengths = self._model.network.decoder.parts
        fits = (self._guess(states) + self._word_nats).clamp(-_MOST_FIT, _MOST_FIT)
        old, chances = chosen.new_tensor(olds)[:, None], log_p.exp()
        fields = (
            (-log_p.gather(1, chosen)).clamp(max=_MOST_SURPRISE),
            (chances * pulls).sum(dim=1, keepdim=True),
            -(chances * log_p).sum(dim=1, keepdim=True),
            *(fits.gather(1, rarest[one]) * (lengths[one] > 0) for one in (chosen, old)),
        )
        return torch.stack(torch.broadcast_tensors(*fields), dim=2)

    def _traits_of(self, first: np.ndarray, last: np.ndarray, rarest: np.ndarray) -> np.ndarray:
        """Vectors whose products are the nats that two phrases gain for being alike."""
        company, meanings = self._inspector.company, self._inspector.meanings
        parts = company.before[first], company.after[last], meanings[rarest]
        scales = _COMPANY, _COMPANY, _MEANING
        return np.hstack([scale**0.5 * part for scale, part in zip(scales, parts, strict=True)])


def _trimmed(keys: Sequence[str], span: Span, phrase: Phrase) -> tuple[Span, Phrase]:
    """Without the words at either end that the phrase would only write again."""
    start, end = span
    while phrase and start < end and keys[start] == phrase[0]:
        start, phrase = start + 1, phrase[1:]
    while phrase and start < end and keys[end - 1] == phrase[-1]:
        end, phrase = end - 1, phrase[:-1]
    return (start, end), phrase
