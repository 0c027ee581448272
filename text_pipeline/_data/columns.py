"""The columns that a reader asks a table for, and the labels in them as files spell them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from theory_checks._common.errors import InputError, require
from theory_checks._common.tables.rows import column_key

TEXT_NAMES = ("text", "review", "sentence")
LABEL_NAMES = ("score", "label", "sentiment")
SENTIMENTS = ("negative", "positive")  # by label
SENTIMENT_WORDS = {"negative": 0, "neg": 0, "positive": 1, "pos": 1}
_LABEL_NUMBERS = {"0": 0, "false": 0, "1": 1, "true": 1}

_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d*)?(?:e[+-]?\d+)?")


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Where a corpus keeps its text and labels. Names match in any letter case.

    Args:
        text: the column of sentences (default: `text`, `review` or `sentence`).
        label: the column of labels (default: the first of `score`, `label` and `sentiment`).
        labels: the two values of that column, as labels 0 and 1 (default: 0/1, negative/positive).
        header_line: the line of a CSV or TSV file's header, from 1 (default: found by the names).
        names: the name of each column, for CSV or TSV files that have no header.

    >>> Columns(text="body", label="tone", labels=("Informal", "Formal")).styles
    ('informal', 'formal')
    """

    text: str | None = None
    label: str | None = None
    labels: Sequence[str] | None = None
    header_line: int | None = None
    names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.labels is not None:
            labels = tuple(label_key(str(value)) for value in self.labels)
            require(
                not isinstance(self.labels, str) and len(labels) == len(set(labels) - {""}) == 2,
                f"labels must be two different values, not {self.labels!r:.80}",
            )
            object.__setattr__(self, "labels", labels)
        if self.names is not None:
            require(
                self.names and not isinstance(self.names, str),
                f"column-names must be a list of names, not {self.names!r:.80}",
            )
            object.__setattr__(self, "names", tuple(self.names))
        require(
            self.header_line is None
            or (isinstance(self.header_line, int) and self.header_line > 0),
            f"header-line must be a line number, from 1, not {self.header_line!r}",
        )
        require(
            self.header_line is None or self.names is None,
            "header-line is for tables with a header, and column-names for those without; give one",
        )

    @property
    def styles(self) -> Sequence[str]:
        """The name of each label's style."""
        return self.labels or SENTIMENTS


def as_columns(columns: Columns | str | None, text_column: str | None = None) -> Columns:
    """A name alone, in either place, is the column of sentences."""
    if not isinstance(columns, Columns):
        columns = Columns(text=columns)
    if text_column is None:
        return columns
    require(columns.text in (None, text_column), "text_column and columns.text differ; give one")
    return replace(columns, text=text_column)


class Field(NamedTuple):
    """Of several columns with these names, an optional field takes the first name's."""

    names: tuple[str, ...]  # as `column_key` spells them
    flag: str  # which names another column
    required: bool = True

    def find(self, header: Sequence[str], place: Path | str) -> int | None:
        found = [i for name in self.names for i, column in enumerate(header) if column == name]
        if not found:
            return None
        listed = " and ".join(header[index] for index in found)
        require(
            len(found) == 1 or not self.required,
            f"{place} has the columns {listed}; keep one, or name it with {self.flag}",
        )
        return found[0]

    def missing(self, header: Sequence[str], place: Path | str) -> InputError:
        return InputError(
            f"{place} has no column named {' or '.join(self.names)}; it has "
            f"{', '.join(header) or 'none':.200}, and {self.flag} names the one to use"
        )


def find_fields(fields: Sequence[Field], header: Sequence[str], path: Path) -> list[int | None]:
    """Each field's place in the header."""
    columns = [field.find(header, path) for field in fields]
    for field, column in zip(fields, columns, strict=True):
        if field.required and column is None:
            raise field.missing(header, path)
    return columns


def text_field(columns: Columns) -> Field:
    names = TEXT_NAMES if columns.text is None else (column_key(columns.text),)
    return Field(names, "--text-column")


def label_field(columns: Columns) -> Field:
    names = LABEL_NAMES if columns.label is None else (column_key(columns.label),)
    return Field(names, "--label-column", required=columns.label is not None)


@lru_cache
def label_key(label: str) -> str:
    """One spelling of a label.

    >>> label_key(" Formal"), label_key("1.0"), label_key("1.00E+00")
    ('formal', '1', '1')
    """
    key = label.strip().casefold()
    if _NUMBER.fullmatch(key) and (number := float(key.replace(",", "."))).is_integer():
        return str(int(number))
    return key


def is_standard(label: str) -> bool:
    """Whether the label needs no `--labels`."""
    return label_key(label) in _LABEL_NUMBERS | SENTIMENT_WORDS


def is_number(key: str) -> bool:
    return key in _LABEL_NUMBERS or key.lstrip("+-").isdecimal()


def parse_label(label: str, place: str, values: Sequence[str] | None = None) -> int:
    """0 or 1. `values` are the user's two labels, as `label_key` spells them."""
    key = label_key(label)
    if values:
        if key in values:
            return values.index(key)
        if key in _LABEL_NUMBERS and not any(map(is_number, values)):  # the words name the numbers
            return _LABEL_NUMBERS[key]
        raise InputError(
            f"{place}: the label is {label[:40]!r}, where --labels names {' and '.join(values)}"
        )
    for known in (_LABEL_NUMBERS, SENTIMENT_WORDS):
        if key in known:
            return known[key]
    raise InputError(
        f"{place}: the label is {label[:40]!r}, where 0, 1, negative or positive is expected; "
        "--labels A B names the values that stand for 0 and 1"
    )
