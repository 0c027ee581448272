"""A file of sentences: plain lines, CSV/TSV or JSON Lines."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from text_pipeline._data.columns import column_key, parse_table
from text_pipeline._data.lines import read_lines
from theory_checks._common.errors import InputError, require

TABLE_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".txt", *TABLE_SUFFIXES, *JSON_SUFFIXES)
SENTIMENTS = ("negative", "positive")  # by label

_TEXT_NAMES = ("text", "review", "sentence")
_LABEL_NAMES = ("score", "label", "sentiment")
_LABELS = {
    **dict.fromkeys(("0", "0.0", "0,0", "negative", "neg", "false"), 0),
    **dict.fromkeys(("1", "1.0", "1,0", "positive", "pos", "true"), 1),
}


class Sentence(NamedTuple):
    """`label` is as the file spells it. Only `sentiment` interprets it; training never does."""

    text: str
    label: str | None
    path: Path
    line: int

    def sentiment(self) -> int:
        place = f"{self.path}, line {self.line}"
        if not self.label:
            raise InputError(f"{place} has no label (a field named {' or '.join(_LABEL_NAMES)})")
        return parse_label(self.label, place)


def parse_label(label: str, place: str) -> int:
    require(
        label.strip().casefold() in _LABELS,
        f"{place}: the label is {label[:40]!r}, where 0, 1, negative or positive is expected",
    )
    return _LABELS[label.strip().casefold()]


def read_sentences(path: Path, text_column: str | None = None) -> list[Sentence]:
    """Every sentence that is not empty, with its white space collapsed."""
    lines, suffix = read_lines(path), path.suffix.lower()
    names = _TEXT_NAMES if text_column is None else (column_key(text_column),)
    filled = [line.strip() for line in lines[:200] if line.strip()]
    if suffix in TABLE_SUFFIXES:
        found = _from_table(path, lines, names)
    elif suffix in JSON_SUFFIXES or 2 * sum(map(_starts_json, filled)) > len(filled):
        found = _from_json(path, lines, names)  # DAST keeps JSON Lines in .txt files
    else:
        require(
            2 * sum("\t" in line for line in filled) <= len(filled),
            f"{path} has tabs in most lines; if it is a table, name it .tsv and give it a header",
        )
        found = (Sentence(line, None, path, number) for number, line in enumerate(lines, 1))
    sentences = [row._replace(text=text) for row in found if (text := " ".join(row.text.split()))]
    require(sentences, f"{path} holds no sentences")
    return sentences


def _starts_json(line: str) -> bool:
    return line.startswith("{") and line[1:].lstrip()[:1] in ('"', "'")


def _from_table(path: Path, lines: Sequence[str], names: Collection[str]) -> Iterator[Sentence]:
    table = parse_table(path, lines, names)
    if table is None or (text := table.find(names)) is None:
        raise InputError(
            f"{path} has no column named {' or '.join(names)}; add a header, or give --text-column"
        )
    label = next((table.header.index(name) for name in _LABEL_NAMES if name in table.header), None)
    for line, cells in table.rows:
        yield Sentence(cells[text], None if label is None else cells[label], path, line)


def _from_json(path: Path, lines: Sequence[str], names: Collection[str]) -> Iterator[Sentence]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = {column_key(key): value for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"{path}, line {number} is not a JSON object; JSON Lines has one on each line"
            ) from None
        texts = [fields[name] for name in names if name in fields]
        if len(texts) != 1 or not isinstance(texts[0], str):
            raise InputError(
                f"{path}, line {number} needs one text field named {' or '.join(names)}; "
                "--text-column names another"
            )
        label = next((fields[name] for name in _LABEL_NAMES if name in fields), None)
        yield Sentence(texts[0], None if label is None else str(label), path, number)
