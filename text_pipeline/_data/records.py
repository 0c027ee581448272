"""The records of a file, in the format that its suffix names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from text_pipeline._data.columns import Columns
from text_pipeline._data.delimited import delimited_records
from text_pipeline._data.fields import Field, Record
from text_pipeline._data.json_records import json_records
from text_pipeline._data.lines import read_lines
from text_pipeline._data.parquet import parquet_records

PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
RECORD_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *PARQUET_SUFFIXES)


def read_records(
    path: Path, fields: Sequence[Field], columns: Columns, max_lines: int | None = None
) -> tuple[str, Iterator[Record]]:
    """What the records are numbered by ("line", "record" or "row"), and the records."""
    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        return "row", parquet_records(path, fields)
    lines = read_lines(path, max_lines)
    if suffix in JSON_SUFFIXES:
        return json_records(path, lines, fields)
    return "line", delimited_records(path, lines, fields, columns)
