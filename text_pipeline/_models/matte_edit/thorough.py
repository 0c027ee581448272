"""The search thorough: where careful is in doubt, a language model adds drafts of its own.

The model is shown a style's words and the editor's own edits. Its drafts do not pass through MATTE,
and it has learned sentiment from the web. It also edits more neutral sentences, being fluent.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from text_pipeline._core.backbone import Keys
from text_pipeline._core.pretrained import model_revision
from text_pipeline._core.run_folder import digest_of
from text_pipeline._data.columns import SENTIMENTS
from text_pipeline._data.words import adds_rude, is_plain, is_rude
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.model import EditModel, Pool, Style
from text_pipeline._models.matte_edit.ngrams import RARE, Numbered, negates
from text_pipeline._models.matte_edit.ranker import Ranker
from text_pipeline._models.matte_edit.reader import MOST_PULL, WordTraits
from text_pipeline._models.matte_edit.search import (
    LEAST_LOGIT,
    Attempt,
    Candidate,
    Search,
    log_reaching,
)
from text_pipeline._models.matte_edit.settings import CAREFUL, EFFORTS, THOROUGH, Switches
from text_pipeline._models.matte_edit.signs import ALL_SIGNS, STATE_OPINION, Guess
from text_pipeline._models.matte_edit.writer import LanguageModel, Prompt, Writer, Writing
from theory_checks._types import Floats

_REVISION = 4  # of the writer
_SURE = 0.6  # a confidence of `careful`'s that needs no second opinion
_RIVALS = 2  # of its drafts, that the language model reads
_STEERING = 5.0  # nats for a unit of a word's pull
_KEEPING = 2.0  # nats for a unit of a guided style's `kept`
_USUAL_SURPRISE = 7.0  # the decoder's nats for a fill, which it never gave for a written one
_MOST_NATS, _LEAST_CAREFUL_LOGIT = 25.0, -8.0
_LONGEST_RUN = 4

_SHOWN, _TRIED, _TRIED_AT_ONCE = 6, 60, 12  # examples
_SHORTEST, _LONGEST = 6, 13  # words
_LEAST_CLEAN = 0.5
_FAR_SHARE = 0.2  # of the pool, at the end that is least in the style
_TELLING_WORDS = 8  # of each side


class Prices(NamedTuple):
    """In units of a clean draft. They were set by trial on Yelp's validation sentences."""

    reach: float  # of reaching the style, at strength 1
    change: float  # of each run of up to four words that goes or comes
    keep: float  # of a unit of a guided style's `kept`


_PRICES = Prices(reach=2.0, change=0.0375, keep=0.0)
# At the usual price, a guided style's edits too often stop short of it.
_GUIDED_PRICES = Prices(reach=8.0, change=0.0375, keep=1.0)


class WriterSigns(NamedTuple):
    """Beside `ALL_SIGNS`. Each is an array over drafts."""

    careful_logit: Floats
    written: Floats  # by the language model alone
    written_logit: Floats  # `careful_logit` of such a draft, whose like that ranker never saw
    nats: Floats  # the language model's
    nats_behind: Floats  # its likeliest draft
    nats_of_copy: Floats
    kept_share: Floats  # of the source's words


THOROUGH_SIGNS = (*ALL_SIGNS, *WriterSigns._fields)


def thorough_identity(writer: str) -> dict[str, str]:
    weights = Ranker.shipped(THOROUGH, THOROUGH_SIGNS).values()
    settings = digest_of([_REVISION, _PRICES, _GUIDED_PRICES, weights])
    return {"writer": model_revision(writer), "writer settings": settings}


class ThoroughSearch(Search):
    words_at_once = 600
    side_by_side = False

    def __init__(
        self,
        model: EditModel,
        style: Style,
        u: int | None,
        strength: float,
        switches: Switches,
        language_model: LanguageModel,
        prompt: Prompt,
    ) -> None:
        super().__init__(model, style, u, EFFORTS[CAREFUL], strength, switches)
        self._prices = _PRICES if style.kept is None else _GUIDED_PRICES
        words = [piece[1:].lower() if piece[:1] == " " else "" for piece in language_model.pieces]
        numbers = np.array([model.lexicon.number_of(word) for word in words])
        pulls = self._inspector.words.pulls[:, numbers].clip(-MOST_PULL, MOST_PULL)
        costs = np.zeros(len(words)) if style.kept is None else style.kept[numbers]
        costs[[not word for word in words]] = 0
        self._writer = Writer(language_model, prompt, _STEERING * pulls, _KEEPING * costs)

    def improve(self, attempts: Sequence[Attempt]) -> None:
        ranker = Ranker.shipped(THOROUGH, THOROUGH_SIGNS)
        for attempt, drafts, signs in self.assess(attempts):
            logits = ranker.logits(signs)
            opinions = [np.array([one.opinion for one in drafts]), signs[:, STATE_OPINION]]
            costs = [_cost(one, attempt.source.keys, self._prices) for one in drafts]
            as_it_was = self._worth(np.array(LEAST_LOGIT), [np.array(attempt.opinion)])
            is_worthwhile = self._worth(logits, opinions) > as_it_was
            if is_worthwhile.any():
                doubts = np.array(list(map(attempt.doubt_of, drafts)))
                gains = self._worth(logits - doubts, opinions) - costs
                best = int(np.argmax(np.where(is_worthwhile, gains, -np.inf)))
                attempt.take(drafts[best], logits[best])

    def assess(
        self, attempts: Sequence[Attempt]
    ) -> Iterator[tuple[Attempt, list[Candidate], Floats]]:
        """Make the edits that `careful` is sure of. Give the rest, with their drafts and signs."""
        unsettled = self._unsettled(attempts)
        opinions = [attempt.opinion for attempt in unsettled]
        doubted, rivals = [], []
        edited = self._edit(unsettled) if unsettled else []
        for attempt, opinion, drafts in zip(unsettled, opinions, edited, strict=True):
            if (attempt.confidence or 0.0) < _SURE:
                drafts.sort(key=lambda one: one.draft is not attempt.best)
                attempt.best, attempt.opinion, attempt.clean = attempt.source, opinion, None
                doubted.append(attempt)
                rivals.append(drafts[:_RIVALS])
        known = [[one.draft.keys for one in own] for own in rivals]
        sources = [attempt.source for attempt in doubted]
        writings = self._writer.write(list(zip((one.keys for one in sources), known, strict=True)))
        fills = [
            [one for keys in nats if keys not in old and (one := self._fills_of(attempt, keys))]
            for attempt, old, (_, nats) in zip(doubted, known, writings, strict=True)
        ]
        offered = [old + new for old, new in zip(rivals, self.scored(sources, fills), strict=True)]
        for row, signs in enumerate(self.signs(doubted, offered) if doubted else []):
            if drafts := offered[row]:
                added = self._added(doubted[row], drafts, signs, len(rivals[row]), writings[row])
                yield doubted[row], drafts, np.column_stack([signs, *added])

    def _worth(self, logits: Floats, opinions: Sequence[Floats]) -> Floats:
        reaching = np.exp(log_reaching(logits, opinions))
        return expit(logits) + self._strength * self._prices.reach * reaching

    def _fills_of(self, attempt: Attempt, keys: Keys) -> tuple[Fill, ...]:
        """Empty for a copy, a rude draft, or one that touches what must stay, such as a name."""
        source, fills = attempt.source.keys, []
        read = self._inspector.source(source)
        for kind, start, end, first, last in SequenceMatcher(None, source, keys).get_opcodes():
            if kind == "equal":
                continue
            phrase = tuple(keys[first:last])
            is_allowed = all(attempt.free[start:end]) and all(map(is_plain, phrase))
            if not is_allowed or adds_rude(source[start:end], phrase):
                return ()
            fills.append(self._inspector.fill(read, (start, end), phrase, Guess(_USUAL_SURPRISE)))
        return tuple(fills)

    def _added(
        self, attempt: Attempt, drafts: list[Candidate], signs: Floats, rivals: int, read: Writing
    ) -> WriterSigns:
        """The first `rivals` of the drafts are `careful`'s."""
        nats = np.array([read.drafts[one.draft.keys] for one in drafts]).clip(max=_MOST_NATS)
        logits = self._by_all.logits(signs).clip(min=_LEAST_CAREFUL_LOGIT)
        written = np.arange(len(drafts)) >= rivals
        kept = np.array([len(one.draft.keys) - one.draft.origins.count(None) for one in drafts])
        return WriterSigns(
            careful_logit=logits,
            written=written.astype(float),
            written_logit=logits * written,
            nats=nats,
            nats_behind=np.log1p(nats - nats.min()),
            nats_of_copy=np.full(len(drafts), np.log1p(read.copying)),
            kept_share=kept / len(attempt.source.keys),
        )


def _cost(candidate: Candidate, source: Keys, prices: Prices) -> float:
    changed = len(_runs(source) ^ _runs(candidate.draft.keys))
    disturbance = sum(fill.disturbance for fill in candidate.fills)
    return prices.change * changed + prices.keep * disturbance


def _runs(keys: Keys) -> set[tuple[str, ...]]:
    lengths = range(1, _LONGEST_RUN + 1)
    return {tuple(keys[at : at + n]) for n in lengths for at in range(len(keys) - n + 1)}


def prompt_for(
    name: str, model: EditModel, style: Style, examples: list[tuple[Keys, Keys]]
) -> Prompt:
    """A name may say nothing, as "a" does. The ranker was fitted with those of the sentiments."""
    if name in SENTIMENTS:
        return Prompt(f"be {name}", name.capitalize(), examples)
    pulls = WordTraits(model.lexicon, model.usage, style.reader).pulls[0]
    order = np.argsort(-pulls * np.log1p(model.usage.word_counts), kind="stable")
    words = [model.lexicon.words[number] for number in order if pulls[number]]
    words = [word for word in words if not is_rude(word)]
    inside, outside = (", ".join(side[:_TELLING_WORDS]) for side in (words, words[::-1]))
    return Prompt(f"use words like ({inside}) instead of ({outside})", "Rewritten", examples)


def own_examples(
    model: EditModel, style: Style, pool: Pool, u: int | None, switches: Switches
) -> list[tuple[Keys, Keys]]:
    """The editor's own surest edits. Kinds take turns, or each would swap one adjective."""
    sentences, sure = _far_from(style, model, pool, u), list[Attempt]()
    search = Search(model, style, u, EFFORTS[CAREFUL], strength=1.0, switches=switches)
    while sentences and len(sure) < _SHOWN:
        tried, sentences = sentences[:_TRIED_AT_ONCE], sentences[_TRIED_AT_ONCE:]
        attempts = search.begin(tried, [list(map(is_plain, keys)) for keys in tried])
        search.improve(attempts)
        sure += [one for one in attempts if (one.clean or 0.0) >= _LEAST_CLEAN]
    kinds: dict[tuple[bool, bool], list[tuple[Keys, Keys]]] = {}
    for one in sorted(sure, key=lambda one: -(one.clean or 0.0)):
        kinds.setdefault(_kind(one.source, one.best), []).append((one.source.keys, one.best.keys))
    return [pair for turn in zip_longest(*kinds.values()) for pair in turn if pair][:_SHOWN]


def _far_from(style: Style, model: EditModel, pool: Pool, u: int | None) -> list[Keys]:
    text = Numbered.of(pool.words)
    numbers = [text.words[start + 1 : end] for start, end in pairwise(text.starts)]
    usable = np.array([_SHORTEST <= len(one) <= _LONGEST and RARE not in one for one in numbers])
    rows = np.flatnonzero(usable if u is None else usable & (pool.u == u))
    ranked = rows[style.reader.by_words(model.lexicon, text)[rows].argsort(kind="stable")]
    far = ranked[: max(_TRIED, int(_FAR_SHARE * len(ranked)))]
    chosen = np.random.default_rng(0).permutation(far)[:_TRIED]
    return [[model.lexicon.words[number] for number in numbers[row]] for row in chosen]


def _kind(source: Draft, draft: Draft) -> tuple[bool, bool]:
    """Whether a negation comes or goes, and whether several words are written."""
    turns = sum(map(negates, source.keys)) != sum(map(negates, draft.keys))
    return turns, draft.origins.count(None) > 1
