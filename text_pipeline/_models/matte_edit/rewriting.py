"""Lines in, rewrites out: a line may hold several sentences, and only some need editing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise

import numpy as np
import torch

from text_pipeline._core.run import Rewrite
from text_pipeline._data.spans import Word, find_words, split_sentences
from text_pipeline._data.surface import applied, edits_of, free_words
from text_pipeline._models.matte_edit.search import Attempt, Search
from theory_checks._common.log import progress_lines

NO_EDIT = "no good edit was found"
IN_STYLE = "it already reads as this style"
SHORT = "the edit may not reach this style"

_WORDS_AT_ONCE, _WORDS_FOR_TWO = 3000, 1000


def rewrite_lines(search: Search, lines: Sequence[str], u: int | None) -> list[Rewrite]:
    rewrites: list[Rewrite] = []
    progress, threads = progress_lines("transferring"), torch.get_num_threads()
    split = [(line, split_sentences(find_words(line))) for line in lines]
    ends = np.cumsum([sum(map(len, sentences)) for _, sentences in split])
    # Two searches use two cores better than one does, as each is partly plain Python.
    workers = 2 if threads > 1 and ends[-1] > _WORDS_FOR_TWO else 1
    count = workers * (1 + ends[-1] // (workers * _WORDS_AT_ONCE))
    cuts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count).tolist()
    groups = [split[start:end] for start, end in pairwise([0, *cuts, len(split)])]
    torch.set_num_threads(threads // workers)
    try:
        with ThreadPoolExecutor(workers) as pool:
            for found in pool.map(lambda group: _rewrite_group(search, group, u), groups):
                rewrites += found
                progress(len(rewrites) / len(lines))
    finally:
        torch.set_num_threads(threads)
    return rewrites


def _rewrite_group(
    search: Search, group: Sequence[tuple[str, list[list[Word]]]], u: int | None
) -> list[Rewrite]:
    keys = [[word.key for word in sentence] for _, line in group for sentence in line]
    free = [free_words(text, sentence) for text, line in group for sentence in line]
    begun = iter(search.begin(keys, free, u) if keys else [])
    by_line = [list(islice(begun, len(sentences))) for _, sentences in group]
    # "We went on Tuesday." stays, if another sentence of its line carries the style.
    chosen = [[a for a in line if search.speaks_against(a)] or line for line in by_line]
    search.improve([attempt for line in chosen for attempt in line])
    rewrites = []
    for (text, sentences), attempts, tried in zip(group, by_line, chosen, strict=True):
        pairs = zip(sentences, attempts, strict=True)
        edits = [edit for words, attempt in pairs for edit in edits_of(text, words, attempt.best)]
        rewrites.append(Rewrite(applied(text, edits), edits, _note(search, tried, bool(edits))))
    return rewrites


def _note(search: Search, attempts: Sequence[Attempt], edited: bool) -> str:
    if edited or not attempts:
        return SHORT if any(attempt.opinion < 0 for attempt in attempts) else ""
    return IN_STYLE if all(map(search.is_settled, attempts)) else NO_EDIT
