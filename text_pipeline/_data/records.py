"""Some columns of each record in a file: CSV or TSV, Parquet, JSON Lines or a JSON document.

The header of a CSV or TSV table is found by its columns' names.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from text_pipeline._data.columns import Columns, Field, find_fields
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import warn_once
from theory_checks._common.tables.rows import (
    SEPARATORS,
    Delimited,
    Quotes,
    Row,
    column_key,
    read_lines,
    split_line,
    split_rows,
)
from theory_checks._common.tables.table import PARQUET_SUFFIXES, ParquetTable

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv")
_SAMPLE_LINES = 200
_LINES_A_ROW, _FIELDS_A_RECORD = 2, 10  # allowing for empty lines, and for other columns

_TITLE_LINES, _SAMPLE_ROWS = 50, 200
_NUMBER = re.compile(r"_?[\d.,]+")  # as `column_key` spells one


class Record(NamedTuple):
    unit: str  # what `number` counts: "line", "row" or "record"
    number: int
    values: list[str | None]  # for each field that was asked for


def read_records(
    path: Path,
    fields: Sequence[Field],
    columns: Columns,
    max_rows: int | None = None,
    *,
    may_be_prose: bool = False,
) -> Iterator[Record]:
    """In the format that the suffix names, or else that the lines show.

    Prose has a sentence a line, which is the first of two fields.
    A text file that plainly passes `max_rows` is refused unparsed; the caller counts exactly.
    """
    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        return _parquet_records(path, fields)
    lines = read_lines(path) if max_rows is None else _few_lines(path, max_rows)
    if is_json(path, lines):
        return json_records(path, lines, fields)
    if suffix in TABLE_SUFFIXES or not may_be_prose or _is_table(path, lines, fields[0], columns):
        return _delimited_records(find_table(path, lines, fields, columns), fields)
    return (Record("line", n, [line, None]) for n, line in enumerate(lines, 1) if line.strip())


def json_records(path: Path, lines: Sequence[str], fields: Sequence[Field]) -> Iterator[Record]:
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not filled or (len(filled) > 1 and _parses(filled[0][1])):
        items = ((number, _parse(line, path, number)) for number, line in filled)
        return _object_records(path, "line", items, fields)
    document = _parse("\n".join(lines), path, 1)
    return _object_records(path, "record", enumerate(_items(document, fields), 1), fields)


def is_json(path: Path, lines: Sequence[str]) -> bool:
    """By its suffix, or as most of its first lines open a record: DAST's .txt files do."""
    if (suffix := path.suffix.lower()) in (*JSON_SUFFIXES, *TABLE_SUFFIXES):
        return suffix in JSON_SUFFIXES
    sample = _sample(lines)
    opening = [line for line in sample if line.startswith(("{", "[{"))]
    return sum(line.lstrip("[{ ")[:1] in ('"', "'") for line in opening) > len(sample) / 2


def _is_table(path: Path, lines: Sequence[str], text: Field, columns: Columns) -> bool:
    sample = _sample(lines)
    has_tabs = sum("\t" in line for line in sample) > len(sample) / 2
    if has_header(path, lines, text) or (has_tabs and (columns.names or columns.header_line)):
        return True
    require(
        not has_tabs,
        f"{path} has tabs in most lines; if it is a table, name it .tsv and give it a header, or "
        "give --column-names",
    )
    return False


def _sample(lines: Sequence[str]) -> list[str]:
    return [line.strip() for line in lines[:_SAMPLE_LINES] if line.strip()]


def _few_lines(path: Path, max_rows: int) -> list[str]:
    if path.suffix.lower() != ".json":
        return read_lines(path, _LINES_A_ROW * max_rows)
    most = _FIELDS_A_RECORD * max_rows  # a document may have a field on each line, or all on one
    lines = read_lines(path, most)
    require(
        sum(line.count('":') for line in lines) <= most,
        f"{path} passes the limit of {most:,} fields ({max_rows:,} rows of {_FIELDS_A_RECORD})",
    )
    return lines


def _delimited_records(table: Delimited, fields: Sequence[Field]) -> Iterator[Record]:
    places = find_fields(fields, table.names, table.path)
    for line, cells in table.filled_rows():
        yield Record("line", line, [None if place is None else cells[place] for place in places])


def _parquet_records(path: Path, fields: Sequence[Field]) -> Iterator[Record]:
    table = ParquetTable(path)
    names = [column_key(table.header_cells(column)[0]) for column in range(table.width)]
    places = find_fields(fields, names, path)
    columns = [[None] * len(table) if place is None else table.values(place) for place in places]
    for row, values in enumerate(zip(*columns, strict=True)):
        yield Record("row", row + 1, [_as_text(value, table.place(row)) for value in values])


def _parses(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        line, shown = first_line + error.lineno - 1, error.doc.split("\n")[error.lineno - 1].strip()
        cause = f"{error.msg}, in {shown[:60]!r}"
    except (ValueError, RecursionError):
        line, cause = first_line, "too long a number, or too deep"
    raise InputError(f"{path}, line {line} is not a JSON object or array ({cause})")


def _items(document: Any, fields: Sequence[Field]) -> list[Any]:
    """The records of a document, in the shapes that programs and pandas' `to_json` write."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    text = next((v for key, v in document.items() if column_key(key) in fields[0].names), None)
    if isinstance(text, list | dict):  # {"text": [...]} or {"text": {"0": ...}}
        columns = {name: _by_row(column) for name, column in document.items()}
        return [{name: cells.get(row) for name, cells in columns.items()} for row in _by_row(text)]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = list(map(str, document["columns"]))
        rows = document["data"]
        return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in rows]
    lists = [value for value in document.values() if isinstance(value, list)]
    if text is None and len(lists) == 1:  # {"data": [...]}
        return lists[0]
    if document and all(isinstance(value, dict) for value in document.values()):
        return list(document.values())  # {"0": {"text": ...}}
    return [document]


def _by_row(column: Any) -> dict[Any, Any]:
    if isinstance(column, list):
        return dict(enumerate(column))
    return column if isinstance(column, dict) else {}


def _object_records(
    path: Path, unit: str, items: Iterable[tuple[int, Any]], fields: Sequence[Field]
) -> Iterator[Record]:
    """A key that only some records lack is null in those, as some programs write it."""
    keys_by_shape: dict[tuple[str, ...], list[str | None]] = {}
    file_and_unit = f"{path}, {unit}"
    for number, item in items:
        place = f"{file_and_unit} {number}"
        if item is None or isinstance(item, str):
            item = {fields[0].names[0]: item}
        require(isinstance(item, dict), f"{place} is not a JSON object")
        shape = tuple(item)
        if shape not in keys_by_shape:
            found = (field.find(list(map(column_key, shape)), place) for field in fields)
            keys_by_shape[shape] = [None if index is None else shape[index] for index in found]
        yield Record(unit, number, [_as_text(item.get(key), place) for key in keys_by_shape[shape]])
    for index, field in enumerate(fields):
        unseen = all(keys[index] is None for keys in keys_by_shape.values())
        if field.required and keys_by_shape and unseen:
            raise field.missing(next(iter(keys_by_shape)), path)


def _as_text(value: object, place: str) -> str | None:
    """A value of JSON or Parquet, as a table would hold it. Null and NaN are None."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, (list, dict, bytes)):
        kind = type(value).__name__
        raise InputError(f"{place} holds a {kind} where one sentence or label is expected")
    return str(value)


def possible_tables(path: Path, lines: Sequence[str], header: int | None = None) -> list[Delimited]:
    """With each of the first lines as the header, or the given one, at each usual separator."""
    filled = (number for number, line in enumerate(lines, 1) if line.strip())
    tried = [header] if header else islice(filled, _TITLE_LINES)
    return [
        Delimited.below(path, lines, separator, Row(line, split_line(lines[line - 1], separator)))
        for line, separator in product(tried, _separators(path))
    ]


def has_header(path: Path, lines: Sequence[str], field: Field) -> bool:
    """Whether lines that might be prose are a table, with this field among its columns."""
    return any(
        len(one.names) > 1 and _has(one, field) and _most_rows_fit(one) and not _has_rows_above(one)
        for one in possible_tables(path, lines)
    )


def find_table(
    path: Path, lines: Sequence[str], fields: Sequence[Field], columns: Columns
) -> Delimited:
    """The reading that best explains the file. The first field is required."""
    require(any(map(str.strip, lines)), f"{path} is empty")
    require((columns.header_line or 0) <= len(lines), f"{path} has no line {columns.header_line}")
    readings = possible_tables(path, lines, columns.header_line)
    of_first_line = readings[: len(SEPARATORS)]
    tables = [
        table
        # Among several files that --column-names describes, some may have a header of their own.
        for table in (of_first_line if columns.names else readings)
        if any(_has(table, field) for field in fields if field.required)
        # "review,1" may be a row of a table that has no header.
        and (columns.header_line or not (_has_numbers(table) and _has_rows_above(table)))
    ]
    if not tables and columns.names:
        given = Row(0, list(columns.names))
        tables = [Delimited.below(path, lines, one, given) for one in _separators(path)]
    if not tables:
        first = max(of_first_line, key=lambda table: len(table.names))
        raise InputError(
            f"{path} has no column named {' or '.join(fields[0].names)}; line "
            f"{first.header[0].line} has {', '.join(first.names):.120}. {fields[0].flag} names the "
            "one to use, and --column-names those of a corpus with no header"
        )
    table = max(tables, key=lambda table: _plausibility(table, fields))
    if not columns.header_line and _has_rows_above(table):
        line = table.header[0].line
        warn_once(f"{path}: line {line} is taken as the header, and what is above it as a title")
    return table


def _separators(path: Path) -> str:
    """The likeliest first."""
    return ",\t;|" if path.suffix.lower() == ".csv" else SEPARATORS


def _plausibility(table: Delimited, fields: Sequence[Field]) -> tuple[bool, int, bool, bool]:
    """A title or a sentence can hold a column's name too. Of equals, the first is the header."""
    named, has_columns = sum(_has(table, one) for one in fields), sum(map(bool, table.names)) > 1
    return _most_rows_fit(table), named, has_columns, not _has_numbers(table)


def _has(table: Delimited, field: Field) -> bool:
    return not set(field.names).isdisjoint(table.names)


def _has_numbers(table: Delimited) -> bool:
    return any(map(_NUMBER.fullmatch, table.names))


def _most_rows_fit(table: Delimited) -> bool:
    quotes: Quotes = "text" if table.separator == "\t" else "lenient"
    rows = split_rows(table.path, table.lines, table.separator, table.first_line, quotes)
    try:
        sample = list(islice((row for row in rows if row.filled), _SAMPLE_ROWS))
    except InputError:
        return False
    return sum(row.fits(len(table.names)) for row in sample) > len(sample) / 2


def _has_rows_above(table: Delimited) -> bool:
    """Whether a line above fills its columns, as a title seldom does."""
    above = table.lines[: max(table.header[0].line - 1, 0)]
    filled = (sum(map(bool, split_line(line, table.separator))) for line in above)
    return any(count >= sum(map(bool, table.names)) for count in filled)
