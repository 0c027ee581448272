"""A system's outputs: a table of source, output and target_label."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from text_pipeline._data.columns import parse_table
from text_pipeline._data.lines import read_lines
from text_pipeline._data.sentences import parse_label
from theory_checks._common.errors import InputError, require
from theory_checks._common.files import write_text

MAX_ROWS = 200_000
MAX_CHARACTERS = 2000
_COLUMNS = ("source", "output", "target_label")


class Transfer(NamedTuple):
    source: str
    output: str
    target: int
    line: int = 0


def read_outputs(path: Path) -> list[Transfer]:
    lines = read_lines(path)
    require(len(lines) <= 2 * MAX_ROWS, f"{path} passes the limit of {MAX_ROWS:,} rows")
    table = parse_table(path, lines, _COLUMNS)
    if table is None:
        raise InputError(f"{path} needs a header with the columns {', '.join(_COLUMNS)}")
    columns = []
    for name in _COLUMNS:
        if (column := table.find([name])) is None:
            raise InputError(f"{path} has no column {name}; it has {', '.join(table.header):.200}")
        columns.append(column)
    require(table.rows, f"{path} has a header but no rows")
    require(len(table.rows) <= MAX_ROWS, f"{path} passes the limit of {MAX_ROWS:,} rows")
    rows = []
    for line, cells in table.rows:
        source, output, label = (" ".join(cells[column].split()) for column in columns)
        place = f"{path}, line {line}"
        require(source, f"{place} has no source")
        require(
            max(len(source), len(output)) <= MAX_CHARACTERS,
            f"{place} passes the limit of {MAX_CHARACTERS:,} characters for a sentence",
        )
        rows.append(Transfer(source, output, parse_label(label, place), line))
    return rows


def write_outputs(path: Path, rows: Sequence[Transfer]) -> None:
    lines = [f"{_as_text(row.source)}\t{_as_text(row.output)}\t{row.target}" for row in rows]
    write_text(path, "\n".join(["\t".join(_COLUMNS), *lines]) + "\n")


def _as_text(sentence: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. Readers drop the added space."""
    sentence = " ".join(sentence.split())
    return " " + sentence if sentence.startswith(("=", "+", "-", "@", '"')) else sentence
