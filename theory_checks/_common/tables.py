"""Tables of numbers as people save them: any usual separator, a title, a header, empty rows."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from theory_checks._common.errors import InputError, require
from theory_checks._types import Floats

_SEPARATORS = "\t;,| "
_SAMPLE_LINES = 200
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "?"}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]  # line number, cells


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str] | None
    rows: list[Row]

    @property
    def width(self) -> int:
        return len(self.rows[0][1])

    def find(self, name: str) -> int:
        """The index of the column with this name, in any letter case."""
        header = self.header or []
        found = [i for i, cell in enumerate(header) if cell.casefold() == name.strip().casefold()]
        names = f"its columns are {', '.join(header[:12])}" if header else "it has no header"
        require(found, f"{self.path} has no column '{name}'; {names}")
        require(len(found) == 1, f"{self.path} has {len(found)} columns named '{name}'")
        return found[0]

    def labels(self, column: int) -> list[str]:
        for line, cells in self.rows:
            require(cells[column], f"{self._place(line, column)} is empty")
        return [cells[column] for _, cells in self.rows]

    def numbers(self, columns: list[int]) -> Floats:
        commas = [cells[c] for _, cells in self.rows for c in columns if "," in cells[c]]
        if commas and (
            all(map(_THOUSANDS.fullmatch, commas))
            or any("." in cells[c] for _, cells in self.rows for c in columns)
        ):
            raise InputError(
                f"{self.path}: the comma in '{commas[0]}' could mark decimals or thousands; save "
                "numbers with decimal points and no grouping"
            )
        values = np.empty((len(self.rows), len(columns)))
        for row, (_, cells) in zip(values, self.rows, strict=True):
            row[:] = [_number(cells[column]) for column in columns]  # None becomes NaN
        for index, position in np.argwhere(~np.isfinite(values))[:1]:
            (line, cells), column = self.rows[index], columns[position]
            found = f"'{cells[column][:40]}'" if cells[column] else "empty"
            raise InputError(
                f"{self._place(line, column)} is {found}; every value must be a finite number "
                "(no NaN or gaps)"
            )
        return values

    def _place(self, line: int, column: int) -> str:
        name = f"'{self.header[column]}'" if self.header else column + 1
        return f"{self.path}, line {line}, column {name}"


def read_table(path: Path, max_megabytes: int) -> Table:
    require(
        path.stat().st_size <= max_megabytes * 1e6,
        f"{path} is larger than the limit of {max_megabytes} MB for a text table",
    )
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        rows = _split(lines, _separator(lines))
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not a UTF-8 text table; save it as CSV UTF-8") from None
    require(rows, f"{path} is empty")
    width = Counter(_filled(cells) for _, cells in rows[::-1]).most_common(1)[0][0]
    start = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells, width)), None)
    if start is None:
        raise InputError(f"{path} has no rows of numbers")
    # Above the data, the last row that spans the table names its columns; the rest is title.
    headers = [
        cells for _, cells in rows[:start] if _filled(cells) >= max(width - 1, min(width, 2))
    ]
    header, rows = headers[-1] if headers else None, rows[start:]
    if header is None and width > 2 and rows[0][1][:width] == ["", *map(str, range(width - 1))]:
        header, rows = rows[0][1], rows[1:]
    elif header is None and width > 2 and rows[0][1][:width] == list(map(str, range(width))):
        header, rows = rows[0][1], rows[1:]  # pandas' default column names
    require(rows, f"{path} has no rows of numbers")
    if header and header[0].startswith("# "):  # as NumPy writes it
        header = [header[0][2:], *header[1:]]
    elif header and header[0] == "#" and _filled(header) > width:
        header = header[1:]
    if header and _filled(header) == width - 1:
        # R leaves the column of row names unnamed. Above anything else, a short row is a title.
        header = ["", *header] if _are_row_names([cells[0] for _, cells in rows]) else None
    width = max(width, _filled(header or []))
    for line, cells in rows:
        require(
            _filled(cells) <= width <= len(cells),
            f"{path}, line {line} has {_filled(cells)} values where {width} are expected",
        )
    # Leading columns without a name are a margin, or the row index that pandas and R write.
    columns = (header or rows[0][1])[:width]
    first = next(i for i, cell in enumerate(columns) if cell and cell != "Unnamed: 0")
    if header is None and any(any(cells[:first]) for _, cells in rows):
        first = 0
    body = [(line, cells[first:width]) for line, cells in rows]
    return Table(path, header[first:width] if header else None, body)


def _split(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _separator(lines: list[str]) -> str:
    """The separator that turns the largest share of the last lines' cells into numbers."""
    sample = [line for line in lines if line.strip()][-_SAMPLE_LINES:]

    def numeric_share(separator: str) -> float:
        rows = [cells for _, cells in _split(sample, separator)]
        shares = (sum(_number(c) is not None for c in r) / sum(map(bool, r)) for r in rows if r[1:])
        return sum(shares)

    return max(_SEPARATORS, key=numeric_share)


def _are_row_names(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) > 2 and all(
        cell.isdigit() or _number(cell) is None for cell in cells
    )


def _filled(cells: list[str]) -> int:
    """The row's width without trailing empty cells."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _is_data(cells: list[str], width: int) -> bool:
    """Whether a row is, or was meant as, data. A damaged row must not pass for a title."""
    numbers = sum(_number(cell) is not None for cell in cells)
    words = sum(_number(cell) is None and cell.lower() not in _MISSING for cell in cells)
    return numbers > 0 and (numbers > words or (numbers == words and _filled(cells) == width))


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        cell = cell.replace("−", "-")
    if cell.lower() in _TRUTH_VALUES:
        return _TRUTH_VALUES[cell.lower()]
    try:
        return float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)
    except ValueError:
        return None
