"""Files of human rewrites: a source, then its rewrites, in columns or on lines of their own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from text_pipeline._data.columns import TEXT_NAMES, column_key
from text_pipeline._data.delimited import Header, Row, possible_headers, rows_below, without_quoting
from text_pipeline._data.labels import is_number, label_key
from text_pipeline._data.lines import read_lines
from text_pipeline._data.notices import warn_once
from theory_checks._common.errors import require

_SOURCE_HEADINGS = ("source", "src", "input", "original", *TEXT_NAMES)
_REWRITE_HEADING = re.compile(
    r"(?:(?:ref|reference|rewrite|human|gold|target|tgt|output)s?_?)+(?:\d*|[a-z])"
)
_ADVICE = "a header of source, reference_1, reference_2, … names other columns and separators"


class Rewrites(NamedTuple):
    line: int
    source: str
    rewrites: list[str]


def read_references(path: Path) -> list[Rewrites]:
    lines = read_lines(path)
    header = _header(lines)
    if header is None:
        require(
            not lines or not _REWRITE_HEADING.fullmatch(column_key(lines[0].split("\t")[-1])),
            f"{path} has a header, but no column named source; {_ADVICE}",
        )
        rows = without_quoting([(number, line.split("\t")) for number, line in enumerate(lines, 1)])
    else:
        rows = list(_source_first(path, lines, header))
    found = []
    for number, cells in rows:
        source, *others = (" ".join(cell.split()) for cell in cells)
        rewrites, place = [other for other in others if other], f"{path}, line {number}"
        if not source and not rewrites:
            continue
        require(source and rewrites, f"{place} is not source<TAB>rewrite; {_ADVICE}")
        found.append(Rewrites(number, source, rewrites))
    require(
        not found or not all(map(_has_a_number, found)),
        f"{path} has a number in every line, where sentences are expected; {_ADVICE}",
    )
    if not found:
        warn_once(f"{path} holds no rewrites, so the test set has no source with its label")
    return found


def _header(lines: Sequence[str]) -> Header | None:
    """Below a title, or with another separator than a tab, it must name its rewrites as such."""
    readings = possible_headers(lines)
    for header in readings:
        has_source = any(name in _SOURCE_HEADINGS for name in header.names)
        has_rewrites = any(map(_REWRITE_HEADING.fullmatch, header.names))
        if has_source and (has_rewrites or (header is readings[0] and len(header.names) > 1)):
            return header
    return None


def _source_first(path: Path, lines: Sequence[str], header: Header) -> Iterator[Row]:
    """Where some columns are named as rewrites, the others are not taken for more of them."""
    names = header.names
    source = next(place for place, name in enumerate(names) if name in _SOURCE_HEADINGS)
    others = [place for place, name in enumerate(names) if name and place != source]
    rewrites = [place for place in others if _REWRITE_HEADING.fullmatch(names[place])] or others
    if unread := [names[place] for place in others if place not in rewrites]:
        warn_once(f"{path}: not read as rewrites: {', '.join(unread):.200}")
    for number, cells in rows_below(path, lines, header):
        yield number, [cells[place] if place < len(cells) else "" for place in (source, *rewrites)]


def _has_a_number(row: Rewrites) -> bool:
    """A column of ids or labels would pass for one of rewrites."""
    return any(is_number(label_key(cell)) for cell in (row.source, *row.rewrites))
