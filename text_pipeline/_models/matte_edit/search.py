"""The searches fast and careful: from lines to their sentences' likeliest clean drafts.

Beyond a style's exemplars, labels enter only here: the rankers were fitted to model-labelled
drafts, and the prices were set for the judges' accuracy and BLEU on Yelp's validation sentences.
Both are the same for all domains.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, combinations, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit, log_expit, logit

from text_pipeline._core.backbone import Keys
from text_pipeline._core.model import LEAST_CONFIDENCE
from text_pipeline._core.rewrites import Rewrite, SavedRewrites, rated
from text_pipeline._core.run_folder import digest_of
from text_pipeline._data.surface import applied, edits_of, free_words
from text_pipeline._data.words import find_words, split_sentences
from text_pipeline._models.matte_edit.doubts import doubt_of
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.fills import FillMaker, Proposer
from text_pipeline._models.matte_edit.model import EditModel, Marks, Style
from text_pipeline._models.matte_edit.ngrams import Span
from text_pipeline._models.matte_edit.ranker import Ranker
from text_pipeline._models.matte_edit.settings import CAREFUL, EFFORTS, FAST, Effort, Switches
from text_pipeline._models.matte_edit.signs import ALL_SIGNS, STATE_OPINION, WORD_SIGNS, Inspector
from theory_checks._common.log import progress_lines
from theory_checks._types import Floats

_REVISION = 5
_SETTLED = 1.2  # an opinion that needs no edit
_AGAINST = 0.075  # the leftover from which a sentence speaks against the style
LEAST_LOGIT = -4.0  # of the confidence in an edit that gains nothing in style

NO_EDIT = "no good edit was found"
IN_STYLE = "it already reads as this style"
SHORT = "the edit may not reach this style"

_WORDS_FOR_TWO = 1000

# Of the logit that a sentence reads as the style, in a reader's opinion.
_SLOPE, _MARGIN = 3.0, 0.6

_DOUBTED = 4.0  # the most that doubt costs a draft in rank, so that a strong edit stays on offer
_SURE_THRIFT = 0.15  # in place of an `Effort`'s, which would spare edits that a draft needs
_MOST_FILLS = 5  # of a draft
_SHORTLIST = 6  # drafts of a sentence
_SAME_SPANS = 0.7  # what a draft loses in rank for each better one that edits the same spans


def log_reaching(logits: Floats, opinions: Sequence[Floats]) -> Floats:
    """A draft reaches the style if it is clean, or else if all the readers' `opinions` say so."""
    convinces = np.mean([log_expit(_SLOPE * (one - _MARGIN)) for one in opinions], axis=0)
    return np.logaddexp(log_expit(logits), log_expit(-logits) + convinces)


class Candidate(NamedTuple):
    """A draft, judged by its words alone."""

    draft: Draft
    fills: tuple[Fill, ...]
    signs: Floats
    opinion: float
    cost: float  # of its edits, in logits
    sure_cost: float  # the same, beside other drafts that are likely to be clean
    logit: float  # that it is clean
    score: float


def leaders(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The cleanest and the best scored take turns, as a sentence may have no clean draft."""
    cleanest = _varied(candidates, [one.logit - one.sure_cost for one in candidates])
    best = _varied(candidates, [one.score for one in candidates])
    chosen: dict[tuple[str, ...], Candidate] = {}
    for one in chain.from_iterable(zip(cleanest, best, strict=True)):
        chosen.setdefault(one.draft.keys, one)
    return list(chosen.values())[:count]


def _varied(candidates: Sequence[Candidate], values: Sequence[float]) -> list[Candidate]:
    """Best first, but drafts of one shape tend to share a flaw, so shapes take turns."""
    shapes, ranks = Counter[tuple[Span, ...]](), np.negative(values)
    for at in np.argsort(ranks, kind="stable").tolist():
        spans = tuple(fill.span for fill in candidates[at].fills)
        ranks[at] += _SAME_SPANS * shapes[spans]
        shapes[spans] += 1
    return [candidates[at] for at in np.argsort(ranks, kind="stable").tolist()]


def _apart(first: Span, second: Span) -> bool:
    """Two spans may touch, unless one is an insertion."""
    if first[0] == first[1] or second[0] == second[1]:
        return first[1] < second[0] or second[1] < first[0]
    return first[1] <= second[0] or second[1] <= first[0]


def search_identity(preset: str, switches: Switches) -> dict[str, Any]:
    """What decides this search's outputs, beside the run."""
    rankers = [Ranker.shipped(FAST, WORD_SIGNS), Ranker.shipped(CAREFUL, ALL_SIGNS)]
    settings = digest_of([EFFORTS[preset], [one.values() for one in rankers]])
    return {
        "search": preset,
        "search revision": _REVISION,
        "search settings": settings,
        "search switches": asdict(switches),
    }


@dataclass(eq=False)
class Attempt:
    """One sentence's search. `opinion` is the words', about `best`.

    A search's `clean` was calibrated on sentiment. Any other style has `marks`.
    """

    source: Draft
    free: Sequence[bool]
    speaks_against: bool
    best: Draft
    opinion: float
    clean: float | None = None  # the ranker's chance that `best` is, and that an edit was due
    marks: Marks | None = None
    doubt: float = 0.0  # of `best`

    @property
    def confidence(self) -> float | None:
        return None if self.clean is None else float(expit(logit(self.clean) - self.doubt))

    def doubt_of(self, candidate: Candidate) -> float:
        return doubt_of(self.source.keys, candidate.fills, self.marks)

    @property
    def is_settled(self) -> bool:
        return self.opinion >= _SETTLED and not self.speaks_against

    def take(self, candidate: Candidate, rank: float) -> None:
        self.best, self.opinion = candidate.draft, candidate.opinion
        self.clean = float(expit(rank))
        self.doubt = self.doubt_of(candidate)


class Editor(ABC):
    words_at_once = 3000  # progress is shown between such groups
    side_by_side = True  # whether a long job may share out the threads, which changes rounding

    def begin(self, sentences: Sequence[Keys], free: Sequence[Sequence[bool]]) -> list[Attempt]:
        """`free` marks the words that may go."""
        drafts = zip(map(Draft.of, sentences), free, strict=True)
        return [Attempt(draft, own, True, draft, opinion=0.0) for draft, own in drafts]

    @abstractmethod
    def improve(self, attempts: Sequence[Attempt]) -> None:
        """Give each its best draft, if any."""


class Search(Editor):
    """A beam search over fills. Without a domain `u`, each sentence takes the nearest."""

    def __init__(
        self,
        model: EditModel,
        style: Style,
        u: int | None,
        effort: Effort,
        strength: float,
        switches: Switches,
    ) -> None:
        self._effort, self._strength, self._switches = effort, strength, switches
        self._inspector, self._marks = Inspector(model, style), style.marks
        self._maker = FillMaker(model, self._inspector, Proposer(model, style, u, switches), effort)
        self._by_words = Ranker.shipped(FAST, WORD_SIGNS)
        self._by_all = Ranker.shipped(CAREFUL, ALL_SIGNS)

    def begin(self, sentences: Sequence[Keys], free: Sequence[Sequence[bool]]) -> list[Attempt]:
        drafts = [Draft.of(keys) for keys in sentences]
        signs = self._inspector.of_drafts(drafts, drafts, list(range(len(drafts))))
        against = (signs.leftover >= _AGAINST).tolist()
        opinions, marks = signs.opinion.tolist(), self._marks
        return [
            Attempt(draft, free[row], against[row], draft, opinions[row], marks=marks)
            for row, draft in enumerate(drafts)
        ]

    def improve(self, attempts: Sequence[Attempt]) -> None:
        if unsettled := self._unsettled(attempts):
            self._edit(unsettled)

    def _unsettled(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        return [one for one in attempts if self._strength and not one.is_settled]

    def _edit(self, attempts: Sequence[Attempt]) -> list[list[Candidate]]:
        """Give each its best draft, and return its worthwhile ones, best first."""
        shortlists = [
            leaders([one for one in found if one.opinion > attempt.opinion], _SHORTLIST)
            for attempt, found in zip(attempts, self.candidates(attempts), strict=True)
        ]
        return list(map(self._choose, attempts, shortlists, self.signs(attempts, shortlists)))

    def _choose(self, attempt: Attempt, drafts: list[Candidate], signs: Floats) -> list[Candidate]:
        if not drafts:
            return []
        ranker = self._by_all if self._effort.reviews else self._by_words
        logits, opinions = ranker.logits(signs), [np.array([one.opinion for one in drafts])]
        costs = np.array([one.cost for one in drafts])
        as_it_was = self._scores(np.array(LEAST_LOGIT), [np.array(attempt.opinion)])
        is_worthwhile = self._scores(logits, opinions) - costs > as_it_was
        if self._effort.reviews:
            opinions.append(signs[:, STATE_OPINION])
        scores = self._scores(logits, opinions) - costs
        order = [at for at in np.argsort(-scores, kind="stable").tolist() if is_worthwhile[at]]
        if order:
            doubts = np.array(list(map(attempt.doubt_of, drafts)))
            is_sure = expit(logits - doubts) >= LEAST_CONFIDENCE
            ranks = np.where(is_sure, logits - [one.sure_cost for one in drafts], scores)
            best = max(order, key=lambda at: (is_sure[at], ranks[at] - min(doubts[at], _DOUBTED)))
            attempt.take(drafts[best], logits[best])
        return [drafts[at] for at in order]

    def _scores(self, logits: Floats, opinions: Sequence[Floats]) -> Floats:
        return logits + self._strength * self._effort.reach * log_reaching(logits, opinions)

    def fills(self, attempts: Sequence[Attempt]) -> list[list[Fill]]:
        sentences = [one.source.keys for one in attempts]
        return self._maker.fills(sentences, [one.free for one in attempts])

    def candidates(self, attempts: Sequence[Attempt]) -> list[list[Candidate]]:
        """All that were scored, for each attempt. Each round gives the leaders one more fill."""
        sources = [one.source for one in attempts]
        singles = [[(fill,) for fill in own] for own in self.fills(attempts)]
        found = latest = self.scored(sources, singles)
        kept = [[one.fills[0] for one in leaders(own, self._effort.fills)] for own in found]
        for _ in range(_MOST_FILLS - 1):
            latest = self.scored(sources, list(map(self._grown, latest, found, kept)))
            found = [old + new for old, new in zip(found, latest, strict=True)]
        return found

    def _grown(
        self, latest: list[Candidate], found: list[Candidate], kept: list[Fill]
    ) -> list[tuple[Fill, ...]]:
        """Half a flipped list is far behind the best, and yet it must grow.

        So a draft stops only if it was better without one of its fills.
        """
        scores = {one.fills: one.score for one in found}

        def gains(one: Candidate) -> bool:
            fewer = combinations(one.fills, len(one.fills) - 1)
            return all(one.score > scores.get(fills, -math.inf) for fills in fewer)

        grown = [
            tuple(sorted([fill, *(old for old in one.fills if _apart(old.span, fill.span))]))
            for one in leaders(list(filter(gains, latest)), self._effort.width)
            for fill in kept
        ]
        return [fills for fills in dict.fromkeys(grown) if fills not in scores]

    def scored(
        self, sources: Sequence[Draft], choices: Sequence[Sequence[tuple[Fill, ...]]]
    ) -> list[list[Candidate]]:
        rows = [row for row, own in enumerate(choices) for _ in own]
        found: list[list[Candidate]] = [[] for _ in sources]
        if not rows:
            return found
        chosen = [fills for own in choices for fills in own]
        drafts = [sources[row].edited(fills) for row, fills in zip(rows, chosen, strict=True)]
        of_fills = np.array([fill.signs for fills in chosen for fill in fills], dtype=float)
        of_fills = np.add.reduceat(of_fills, np.cumsum([0, *map(len, chosen[:-1])]))
        of_drafts = self._inspector.of_drafts(drafts, sources, rows)
        signs, opinions = np.column_stack([of_fills, *of_drafts]), of_drafts.opinion
        touched = np.array([sum(1 + f.span[1] - f.span[0] for f in fills) for fills in chosen])
        harm = self._effort.keep * np.array([sum(f.disturbance for f in fills) for fills in chosen])
        costs, sure_costs = (harm + one * touched for one in (self._effort.thrift, _SURE_THRIFT))
        logits = self._by_words.logits(signs)
        scores = self._scores(logits, [opinions]) - costs
        numbers = np.array([opinions, costs, sure_costs, logits, scores])
        made = map(Candidate, drafts, chosen, signs, *numbers.tolist())
        for row, candidate in zip(rows, made, strict=True):
            if any(key[0].isalnum() for key in candidate.draft.keys):
                found[row].append(candidate)
        return found

    def signs(
        self, attempts: Sequence[Attempt], shortlists: Sequence[Sequence[Candidate]]
    ) -> list[Floats]:
        """For each attempt, [drafts, signs]: `ALL_SIGNS` if there is a review, or `WORD_SIGNS`."""
        chosen = [one for drafts in shortlists for one in drafts]
        signs = np.array([one.signs for one in chosen])
        if self._effort.reviews and chosen:
            rows = [row for row, drafts in enumerate(shortlists) for _ in drafts]
            drafts, sources = [one.draft for one in chosen], [one.source for one in attempts]
            reviewed = self._inspector.review(drafts, sources, rows, self._switches.flaws)
            signs = np.column_stack([signs, *reviewed])
        return np.split(signs, np.cumsum(list(map(len, shortlists)))[:-1])


def rewrite_lines(
    search: Editor, lines: Sequence[str], saved: SavedRewrites | None = None
) -> list[Rewrite]:
    def rewritten(group: Sequence[str]) -> list[Rewrite]:
        make = partial(_rewrite_group, search, group)
        return saved.read_or_make(group, make) if saved else make()

    rewrites: list[Rewrite] = []
    progress, threads = progress_lines("transferring"), torch.get_num_threads()
    ends = np.cumsum([len(find_words(line)) for line in lines])
    words = int(ends[-1])
    # Two searches use two cores better than one does, as each is partly plain Python.
    workers = 2 if search.side_by_side and threads > 1 and words > _WORDS_FOR_TWO else 1
    count = workers * (1 + words // (workers * search.words_at_once))
    cuts = np.searchsorted(ends, np.arange(1, count) * words / count).tolist()
    groups = [lines[start:end] for start, end in pairwise([0, *cuts, len(lines)])]
    torch.set_num_threads(threads // workers)
    try:
        with ThreadPoolExecutor(workers) as pool:
            # A second thread has a heap of its own.
            for found in (pool.map if workers > 1 else map)(rewritten, groups):
                rewrites += found
                progress(len(rewrites) / len(lines))
    finally:
        torch.set_num_threads(threads)
    return rewrites


def _rewrite_group(search: Editor, lines: Sequence[str]) -> list[Rewrite]:
    group = [(text, split_sentences(find_words(text))) for text in lines]
    keys = [[word.key for word in words] for _, sentences in group for words in sentences]
    free = [free_words(text, words) for text, sentences in group for words in sentences]
    begun = iter(search.begin(keys, free) if keys else [])
    by_line = [list(islice(begun, len(sentences))) for _, sentences in group]
    chosen = list(map(_worth_editing, by_line))
    search.improve([attempt for line in chosen for attempt in line])
    rewrites = []
    for (text, sentences), attempts, tried in zip(group, by_line, chosen, strict=True):
        pairs = zip(sentences, attempts, strict=True)
        edits = [edit for words, attempt in pairs for edit in edits_of(text, words, attempt.best)]
        rewrite = Rewrite(applied(text, edits), edits, _note(tried, bool(edits)))
        chances = [attempt.confidence for attempt in tried if attempt.confidence is not None]
        rewrites.append(rated(rewrite, math.prod(chances)) if edits and chances else rewrite)
    return rewrites


def _worth_editing(attempts: list[Attempt]) -> list[Attempt]:
    """Of one line. "We went on Tuesday." stays, if another sentence carries the style."""
    against = [attempt for attempt in attempts if attempt.speaks_against]
    return against or attempts


def _note(attempts: Sequence[Attempt], edited: bool) -> str:
    if edited or not attempts:
        return SHORT if any(attempt.opinion < 0 for attempt in attempts) else ""
    return IN_STYLE if all(attempt.is_settled for attempt in attempts) else NO_EDIT
