"""Files of human rewrites: a source, then its rewrites, in columns or on lines of their own."""

from pathlib import Path

from text_pipeline._data.columns import TEXT_NAMES, column_key
from text_pipeline._data.delimited import without_quoting
from text_pipeline._data.lines import read_lines
from theory_checks._common.errors import require

_SOURCE_HEADINGS = ("source", "src", "input", "original", *TEXT_NAMES)


def read_references(path: Path) -> list[tuple[int, str, list[str]]]:
    """Each line's number, source and rewrites. A header is passed over."""
    rows = [(number, line.split("\t")) for number, line in enumerate(read_lines(path), 1)]
    found: list[tuple[int, str, list[str]]] = []
    for number, cells in without_quoting(rows):
        source, *others = (" ".join(cell.split()) for cell in cells)
        rewrites = list(filter(None, others))
        if not source and not rewrites:
            continue
        require(source and rewrites, f"{path}, line {number} is not source<TAB>rewrite")
        is_header = not found and column_key(source) in _SOURCE_HEADINGS
        if not is_header:
            found.append((number, source, rewrites))
    return found
