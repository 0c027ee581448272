"""The signs of a good draft, which are all that a ranker knows of it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from text_pipeline._core.backbone import Keys
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.grammar import (
    ARTICLES,
    DEGREE_WORDS,
    LINKS,
    NEED_NEGATION,
    tags_of,
)
from text_pipeline._models.matte_edit.model import EditModel, Style
from text_pipeline._models.matte_edit.ngrams import Phrase, Span, ends_scope, negates
from text_pipeline._models.matte_edit.reader import (
    MOST_PULL,
    Company,
    WordTraits,
    spread_to_conjuncts,
)
from theory_checks._types import Bools, Floats

_OPINIONS, _STATE_OPINIONS = (-3.0, 2.0), (-1.5, 1.5)
_WORST_CLAUSE, _BEST_SEAM = -1.5, 5.0
_COMPARATIVES = {"JJR", "JJS"}
_JOINS = ("and", ",", "&", "or")


class Guess(NamedTuple):
    """What the decoder makes of a gap, after the intervention, and of a phrase for it."""

    surprise: float = 0.0  # the phrase's nats
    gap_pull: float = 0.0  # that it expects there, which is small where a thing is named
    gap_entropy: float = 0.0
    fit: float = 0.0  # the nats that the backbone saves on the phrase, against the corpus
    old_fit: float = 0.0  # and on the hidden words, which is much in "hot and sour soup"
    contrast: float = 0.0  # how far one word gives way to its opposite, in nats


class FillSigns(NamedTuple):
    """Of one fill, beside its `Guess`. A draft has the sum of its fills'."""

    edits: float
    by_grammar: float
    affirms: float
    negates: float
    guessed_negation: float
    deletes: float
    inserts: float
    appends: float
    written_words: float
    lost_content: float
    new_content: float
    old_rarity: float
    new_rarity: float
    lost_bond: float  # the most that a word of the source gained from its neighbours here
    removed_against: float  # the strongest pull against the style that goes
    removed_for: float
    written_pull: float
    unlike_before: float  # how the old and the new words differ in the words that precede them
    unlike_after: float
    unlike_meaning: float
    shared_tags: float  # of the last old word and the last new one, like the next four
    degree_slip: float
    old_adjective: float
    old_noun: float
    new_verb: float
    article_slip: float
    lost_link: float
    new_link: float
    new_degree: float
    lost_but: float
    opens_clause: float
    ends_clause: float
    after_article: float
    after_degree: float
    before_noun: float


class DraftSigns(NamedTuple):
    """Of a whole draft, by its words alone. Each is an array over drafts."""

    opinion: Floats
    leftover: Floats
    gain: Floats  # of each word from the two before it, less the source's
    worst_seam: Floats  # how much rarer than by chance its oddest new pair of words is
    clashes: Floats
    stranded: Floats  # words such as "any", whose negation has gone
    half_flips: Floats  # as in "rude and helpful"
    kept_pull: Floats  # of the strongest word against the style that stays
    kept_negators: Floats
    kept_but: Floats
    kept_content: Floats
    idle_clauses: Floats  # that no edit touches
    idle_words: Floats  # in those
    idle_opinion: Floats  # of the worst of them
    source_opinion: Floats
    source_pull: Floats  # of its strongest word against the style
    source_length: Floats


class ReviewSigns(NamedTuple):
    """Those that take a pass of the backbone for each draft. Each is an array over drafts."""

    state_opinion: Floats  # the reader's, by the backbone's state
    state_shift: Floats  # the same, less the source's
    flaws: Floats  # the proofreader's, on a logarithmic scale
    added_flaws: Floats


WORD_SIGNS = (*Guess._fields, *FillSigns._fields, *DraftSigns._fields)
ALL_SIGNS = (*WORD_SIGNS, *ReviewSigns._fields)
STATE_OPINION = ALL_SIGNS.index("state_opinion")


class Source(NamedTuple):
    """A sentence, with each word's pull for the style and its gain from the words before it."""

    keys: Keys
    pulls: Floats
    gains: Floats


class Inspector:
    """Finds the signs. Only `review` needs the backbone."""

    def __init__(self, model: EditModel, style: Style) -> None:
        self._model, self._lexicon, self._kept = model, model.lexicon, style.kept
        self.reader = spread_to_conjuncts(style.reader, model.lexicon, model.usage)
        self.words = WordTraits(model.lexicon, model.usage, self.reader)
        self.company = Company(model.usage)
        self._last_review: dict[Phrase, tuple[float, float]] = {}  # `thorough` asks again
        decoder = model.network.decoder
        meanings = decoder.meanings.cpu().numpy()
        self.meanings = np.zeros((len(model.lexicon), meanings.shape[1]), np.float32)
        numbers = [model.lexicon.numbers[word] for word in decoder.words]
        self.meanings[numbers] = meanings / np.linalg.norm(meanings, axis=1)[:, None].clip(1e-9)
        counts = model.usage.word_counts
        self.word_nats = np.log(counts.sum() / (counts + 1))  # of each, without a context

    def source(self, keys: Keys) -> Source:
        text = self._lexicon.number([keys])
        return Source(keys, self.words.pulls_in(text)[:-1], self._model.usage.gains(text))

    def fill(self, source: Source, span: Span, phrase: Phrase, guess: Guess | None) -> Fill:
        """A fill from grammar has no `guess`."""
        (start, end), keys, words = span, source.keys, self.words
        old, pulls = keys[start:end], [0.0, *source.pulls[start:end].tolist()]
        removed = [word for word in old if word not in phrase]
        written = [word for word in phrase if word not in old]
        gone, come = (list(map(self._lexicon.number_of, one)) for one in (removed, written))
        was_negated, is_negated = any(map(negates, removed)), any(map(negates, written))
        turns = was_negated != is_negated
        before, after, meaning = self._likeness(old if guess else (), phrase)
        old_tags, new_tags = ({*tags_of(one[-1])} if one else set() for one in (removed, written))
        previous, following = (".", *keys)[start], (*keys, ".")[end]
        own = FillSigns(
            edits=1,
            by_grammar=guess is None,
            affirms=turns and was_negated,
            negates=turns and is_negated,
            guessed_negation=turns and is_negated and guess is not None,
            deletes=not written and not turns,
            inserts=not removed and not turns,
            appends=not old and not any(key[0].isalnum() for key in keys[end:]),
            written_words=len(written),
            lost_content=words.content[gone].sum(),
            new_content=words.content[come].sum(),
            old_rarity=self.word_nats[gone].max(initial=0),
            new_rarity=self.word_nats[come].max(initial=0),
            lost_bond=source.gains[start : end + 1].max(),
            removed_against=min(-min(pulls), MOST_PULL),
            removed_for=min(max(pulls), MOST_PULL),
            written_pull=min(max(words.pulls_after(keys[:start], phrase), default=0), MOST_PULL),
            unlike_before=1 - before,
            unlike_after=1 - after,
            unlike_meaning=1 - meaning,
            shared_tags=len(old_tags & new_tags) / max(1, len(old_tags | new_tags)),
            degree_slip=old_tags & _COMPARATIVES != new_tags & _COMPARATIVES,
            old_adjective=words.grading[gone[-1:]].sum(),
            old_noun=bool(old_tags) and old_tags <= {"NN", "NNS"},
            new_verb="JJ" not in new_tags and any(tag.startswith("VB") for tag in new_tags),
            article_slip=ARTICLES.isdisjoint(removed) != ARTICLES.isdisjoint(written),
            lost_link=not LINKS.isdisjoint(removed),
            new_link=not LINKS.isdisjoint(written),
            new_degree=not DEGREE_WORDS.isdisjoint(written),
            lost_but="but" in removed,
            opens_clause=ends_scope(previous),
            ends_clause=ends_scope(following),
            after_article=previous in ARTICLES,
            after_degree=previous in DEGREE_WORDS,
            before_noun=words.naming[self._lexicon.number_of(following)],
        )
        disturbance = 0.0 if self._kept is None else self._kept[sorted({*gone, *come})].sum()
        return Fill(span, phrase, disturbance, (*(guess or Guess()), *own))

    def of_drafts(
        self, drafts: Sequence[Draft], sources: Sequence[Draft], rows: list[int]
    ) -> DraftSigns:
        """`rows` has the place of each draft's source."""
        lexicon, usage, traits = self._lexicon, self._model.usage, self.words
        text = lexicon.number(draft.keys for draft in [*sources, *drafts])
        words, starts, own = text.words[1:], text.starts[:-1], slice(len(sources), None)
        kept, seams = _kept_and_seams([*sources, *drafts], [*sources, *(sources[r] for r in rows)])

        def total(values: np.ndarray) -> Floats:
            return np.add.reduceat(values.astype(float), starts)

        def most(values: np.ndarray) -> Floats:
            return np.maximum.reduceat(values, starts)

        def are(*keys: str) -> Bools:
            return np.isin(words, [lexicon.numbers.get(key, -1) for key in keys])

        weights, pulls = self.reader.by_place(lexicon, text), traits.pulls_in(text)
        opinions = (total(weights) + self.reader.weights[-1]).clip(*_OPINIONS)
        gains, describes = total(usage.gains(text)), traits.grading[words] * kept
        beside = [np.roll(describes, side) * np.roll(~kept, -side) for side in (1, -1)]

        # A clause ends with its mark or conjunction.
        opens_clause = lexicon.ends_scope[text.words[:-1]]
        clauses, firsts = np.flatnonzero(opens_clause), opens_clause.cumsum()[starts] - 1
        lengths = np.diff(clauses, append=len(words)) - 1
        idle = ~np.logical_or.reduceat(seams, clauses) & (lengths > 0)
        idle_opinions = np.minimum.reduceat(idle * np.add.reduceat(weights, clauses), firsts)
        return DraftSigns(
            opinion=opinions[own],
            leftover=total(traits.leftovers(text))[own],
            gain=gains[own] - gains[rows],
            worst_seam=most(np.where(seams, -usage.pair_gains(text), -_BEST_SEAM))[own],
            clashes=np.array([draft.clashes() for draft in drafts]),
            stranded=np.array(
                [_stranded(d, sources[r]) for d, r in zip(drafts, rows, strict=True)]
            ),
            half_flips=total(are(*_JOINS) * sum(beside))[own],
            kept_pull=most(-pulls * kept)[own].clip(0, 1),
            kept_negators=total(lexicon.negates[words] & kept)[own],
            kept_but=total(are("but"))[own],
            kept_content=np.log1p(total(traits.content[words] * kept)[own]),
            idle_clauses=np.add.reduceat(idle.astype(float), firsts)[own],
            idle_words=np.log1p(np.add.reduceat(idle * lengths, firsts)[own]),
            idle_opinion=idle_opinions[own].clip(_WORST_CLAUSE, 0),
            source_opinion=opinions[rows],
            source_pull=most(-pulls)[rows].clip(0, MOST_PULL),
            source_length=np.log(np.diff(text.starts)[rows]),
        )

    def review(
        self, drafts: Sequence[Draft], sources: Sequence[Draft], rows: list[int], weight: float
    ) -> ReviewSigns:
        """As `of_drafts`. `weight` scales the proofreader's findings."""
        model, texts = self._model, [draft.keys for draft in [*sources, *drafts]]
        known = dict(self._last_review)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            states, _, words = model.backbone.read(new)
            read = self.reader.by_state(model.standardised(states)).clip(*_STATE_OPINIONS)
            found = zip(read, np.log1p(model.proofreader.flaws(words)), strict=True)
            known.update(zip(new, found, strict=True))
        self._last_review = {text: known[text] for text in texts}
        opinions, flaws = np.array([known[text] for text in texts]).T
        own = slice(len(sources), None)
        return ReviewSigns(
            state_opinion=opinions[own],
            state_shift=opinions[own] - opinions[rows],
            flaws=weight * flaws[own],
            added_flaws=weight * (flaws[own] - flaws[rows]),
        )

    def _likeness(self, old: Keys, new: Phrase) -> tuple[float, float, float]:
        """In the words before, in the words after, and in meaning."""
        if not old or not new:
            return 1.0, 1.0, 1.0
        olds, news = (list(map(self._lexicon.number_of, keys)) for keys in (old, new))
        before, after = self.company.before, self.company.after
        # The lexicon has the rarest words last, and they carry the meaning.
        return (
            float(before[olds[0]] @ before[news[0]]),
            float(after[olds[-1]] @ after[news[-1]]),
            float(self.meanings[max(olds)] @ self.meanings[max(news)]),
        )


def _kept_and_seams(drafts: Sequence[Draft], sources: Sequence[Draft]) -> tuple[Bools, Bools]:
    """For each word and each end: whether the source has it, and whether it is newly joined."""
    origins, previous = [], []
    for draft, source in zip(drafts, sources, strict=True):
        own = [math.nan if origin is None else origin for origin in draft.origins]
        origins += [*own, len(source.keys)]
        previous += [-1, *own]
    return ~np.isnan(origins), np.subtract(origins, previous) != 1


def _stranded(draft: Draft, source: Draft) -> int:
    if NEED_NEGATION.isdisjoint(draft.keys):  # as most are, which saves time
        return 0
    return max(0, _unlicensed(draft.keys) - _unlicensed(source.keys))


def _unlicensed(keys: Keys) -> int:
    count, negated = 0, False
    for before, key in pairwise(["", *keys]):
        count += key in NEED_NEGATION and not negated and (key != "all" or before == "at")
        negated = negated or negates(key)
    return count
