"""Refuse outputs that do not belong to their sources, or sources that are not the domain's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from text_pipeline._data.corpus import Domain, pick
from text_pipeline._data.outputs import Transfer
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.tokens import tokenise
from theory_checks._common.errors import InputError, require

_CLOSE, _FAR = 0.5, 0.25  # shares of words in common
_SHIFTS, _SHIFTED_ROWS = (1, -1, 2, -2, 3, -3), 4
_SHUFFLE_SAMPLE, _SHUFFLED_SHARE = 200, 0.25


def source_key(sentence: str) -> str:
    """Equal for two tokenisations of one sentence."""
    return "".join(tokenise(sentence))


def check_alignment(
    path: Path, rows: Sequence[Transfer], domain: Domain, domains: Mapping[str, Domain]
) -> str:
    """What the sources are: "test", "valid", a part of either, or "other"."""
    _check_pairing(path, rows)
    sources = [source_key(row.source) for row in rows]
    for split, sentences in (("test", domain.test()), ("valid", domain.valid())):
        if _mostly_in(sources, sentences):
            _check_rows(path, rows, sources, sentences, f"{domain.name}'s {split} set")
            return split if len(rows) == len(sentences) else f"part of {split}"
    require(
        not _mostly_in([source_key(row.output) for row in rows], domain.test()),
        f"{path} is misaligned: its outputs are the test sentences; are the columns swapped?",
    )
    for other in domains.values():
        require(
            not _mostly_in(sources, other.test()),
            f"the sources in {path} are {other.name}'s test sentences, not {domain.name}'s",
        )
    return "other"


def _mostly_in(keys: Sequence[str], sentences: Sequence[Sentence]) -> bool:
    known = {source_key(sentence.text) for sentence in sentences}
    return 2 * sum(key in known for key in keys) > len(keys)


def _check_rows(
    path: Path, rows: Sequence[Transfer], keys: list[str], sentences: list[Sentence], where: str
) -> None:
    known = [(source_key(s.text), s.sentiment() if s.label else None) for s in sentences]
    labelled, left = set(known), Counter(key for key, _ in known)
    for row, key in zip(rows, keys, strict=True):
        place = f"{path} is misaligned at line {row.line}"
        require(key in left, f"{place}: the source is not in {where}")
        require(left[key], f"{place}: the source is repeated more often than in {where}")
        require(
            {(key, 1 - row.target), (key, None)} & labelled,
            f"{place}: target_label is the source's own label, not the one to transfer to",
        )
        left[key] -= 1


def _check_pairing(path: Path, rows: Sequence[Transfer]) -> None:
    """Outputs that are close to other rows' sources and far from their own."""
    sources, outputs = [_words(row.source) for row in rows], [_words(row.output) for row in rows]
    strays = [i for i in range(len(rows)) if _overlap(outputs[i], sources[i]) < _FAR]
    for shift in _SHIFTS:
        moved = [
            i
            for i in strays
            if 0 <= i + shift < len(rows) and _overlap(outputs[i], sources[i + shift]) >= _CLOSE
        ]
        for first, last in zip(moved, moved[_SHIFTED_ROWS - 1 :], strict=False):
            if last - first < 3 * _SHIFTED_ROWS:
                raise InputError(
                    f"{path} is misaligned from about line {rows[first].line}: outputs match the "
                    f"sources {abs(shift)} row(s) {'below' if shift > 0 else 'above'} their own"
                )
    # Distinct owners are counted, so that a model that always says one thing is still scored.
    sample, owners = pick(strays, _SHUFFLE_SAMPLE), set()
    for stray in sample:
        overlap, owner = max((_overlap(outputs[stray], s), i) for i, s in enumerate(sources))
        if overlap >= _CLOSE:
            owners.add(owner)
    require(
        len(owners) < 3 or len(owners) * len(strays) < _SHUFFLED_SHARE * len(rows) * len(sample),
        f"{path} is misaligned: many outputs match other rows' sources; was one column sorted?",
    )


def _words(sentence: str) -> frozenset[str]:
    return frozenset(token for token in tokenise(sentence) if token[0].isalnum())


def _overlap(left: frozenset[str], right: frozenset[str]) -> float:
    shared = len(left & right)
    return shared and shared / (len(left) + len(right) - shared)
