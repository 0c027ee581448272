"""Tables of text, found by their header: any usual separator, a title above, empty rows."""

import csv
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from theory_checks._common.errors import InputError, require

_SEPARATORS = "\t,;|"
_TITLE_LINES = 50
_QUOTED = re.compile(r'"(?:[^"]|"")*"')

Row = tuple[int, list[str]]  # line number, cells


class TextTable(NamedTuple):
    """`header` holds `column_key`s. Every row is as wide as it."""

    path: Path
    header: list[str]
    rows: list[Row]

    def find(self, names: Collection[str]) -> int | None:
        """The one column that has any of these names."""
        found = [index for index, name in enumerate(self.header) if name in names]
        listed = " and ".join(self.header[index] for index in found)
        require(len(found) <= 1, f"{self.path} has the columns {listed}; keep or name only one")
        return found[0] if found else None


def column_key(name: str) -> str:
    """ "Target Label" and "target_label" name the same column."""
    return re.sub(r"[\s_-]+", "_", name.strip().strip('"').strip().casefold())


def parse_table(path: Path, lines: Sequence[str], names: Collection[str]) -> TextTable | None:
    """The table under the first row that holds one of `names`, or None if no row does."""
    separators = sorted(_SEPARATORS, key=lambda s: s != "," or path.suffix.lower() != ".csv")
    found = []
    for number, line in enumerate(lines[:_TITLE_LINES]):
        headers = [([column_key(cell) for cell in line.split(s)], s) for s in separators]
        found += [(number, *header) for header in headers if set(header[0]) & set(names)]
    if not found:
        return None
    # A one-word title can be a column's name too, so the fullest candidate is the header.
    number, header, separator = max(found, key=lambda item: (sum(map(bool, item[1])), len(item[1])))
    width = max(index for index, name in enumerate(header) if name) + 1
    rows = []
    for line_number, cells in _rows(path, lines, number + 1, separator, width):
        require(
            _fits(cells, width),
            f"{path}, line {line_number} has {len(cells)} fields where the header has {width}",
        )
        # Joining files leaves their headers between the rows.
        if any(column_key(cell) != name for cell, name in zip(cells, header, strict=False)):
            rows.append((line_number, [cell.strip() for cell in cells[:width]]))
    return TextTable(path, header[:width], rows)


def _rows(path: Path, lines: Sequence[str], start: int, separator: str, width: int) -> list[Row]:
    if separator == "\t":
        # Most TSV is written without quoting, and then a sentence may well start with a quote.
        rows = [(number, line.split("\t")) for number, line in enumerate(lines[start:], start + 1)]
        rows = [row for row in rows if any(map(str.strip, row[1]))]
        if all(_fits(cells, width) for _, cells in rows):
            if all(_QUOTED.fullmatch(cell) for _, cells in rows for cell in cells if '"' in cell):
                return [(number, list(map(_unquote, cells))) for number, cells in rows]
            return rows
    ended = (line + "\n" for line in lines[start:])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [(start + reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        if separator == "\t":
            return rows  # the caller names the line whose width is wrong
        raise InputError(f"{path}, line {start + reader.line_num} is not CSV: {error}") from None


def _fits(cells: Sequence[str], width: int) -> bool:
    return len(cells) >= width and not any(map(str.strip, cells[width:]))


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell
