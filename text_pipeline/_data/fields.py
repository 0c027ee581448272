"""The columns that a reader asks a file for, whatever the file's format."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from theory_checks._common.errors import InputError, require

Record = tuple[int, list[str | None]]  # its number in the file, and a value for each field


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


def as_text(value: object, place: Path | str) -> str | None:
    """A value of JSON or Parquet, as a table would hold it. Null and NaN are None."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    require(
        not isinstance(value, list | dict | bytes),
        f"{place} holds a {type(value).__name__} where one sentence or label is expected",
    )
    return str(value)
