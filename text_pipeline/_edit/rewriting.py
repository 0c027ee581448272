"""Lines in, rewrites out: a line may hold several sentences, and only some need editing."""

from collections.abc import Sequence
from itertools import islice

from identify._progress import progress_lines
from text_pipeline._edit.corpus import LONGEST
from text_pipeline._edit.search import Attempt, Search
from text_pipeline._edit.surface import applied, edits_of, free_words
from text_pipeline._edit.words import Word, find_words, split_sentences
from text_pipeline._run import Rewrite

NO_EDIT = "no good edit was found"
IN_STYLE = "it already reads as this style"
SHORT = "the edit may not reach this style"

_WORDS_AT_ONCE = 3000


def rewrite(search: Search, lines: Sequence[str], u: int | None) -> list[Rewrite]:
    rewrites: list[Rewrite] = []
    group: list[tuple[str, list[list[Word]]]] = []
    progress, size = progress_lines("transferring"), 0
    for number, line in enumerate(lines, 1):
        words = find_words(line)
        group.append((line, split_sentences(words, LONGEST)))
        size += len(words)
        if size >= _WORDS_AT_ONCE or number == len(lines):
            rewrites += _rewrite_group(search, group, u)
            group, size = [], 0
            progress(number / len(lines))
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
