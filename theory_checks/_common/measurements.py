"""A table's measurements, apart from the columns and rows that only look like them."""

import argparse
import re
import shlex
from collections.abc import Collection, Sequence

import numpy as np

from theory_checks._common.errors import InputError, require
from theory_checks._common.tables import ArrayTable, CellError, Table
from theory_checks._types import Floats

_IDENTIFIER = re.compile(
    r"(.*[ _.-])?(id|idx|index)|row([ _.-]?(no|num|number))?|level_\d+|unnamed: [\d.]+|#",
    re.IGNORECASE,
)
_MANY_ROWS = 20  # with fewer, whole numbers can be in order or all different by chance
_QUANTILE_ROWS = 2000
_WILD = 1e6  # times the range of the middle 90% of a column


def add_column_arguments(parser: argparse._ActionsContainer) -> None:
    helps = {
        "--drop-column": "leave this column out, by name or by number from 1; may be repeated",
        "--keep-column": "this column is a measurement, whatever it looks like; may be repeated",
    }
    for flag, help in helps.items():
        parser.add_argument(flag, action="append", default=[], metavar="NAME", help=help)


def is_named_as_identifier(table: Table, column: int) -> bool:
    return any(map(_IDENTIFIER.fullmatch, table.names(column)))


def flag_for(table: Table, column: int, flag: str) -> str:
    return f"{flag} {shlex.quote(table.name(column))}"


def read_measurements(table: Table, columns: Sequence[int], kept: Collection[int]) -> Floats:
    """[rows, columns]. Except in an array, totals and identifiers not in `kept` are refused."""
    require(columns, f"{table.path} has no columns left")
    try:
        values = table.numbers(columns)
    except CellError as error:
        advice = flag_for(table, error.column, "--drop-column")
        raise InputError(f"{error}; {advice} leaves the column out") from None
    if isinstance(table, ArrayTable):
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        is_whole = [bool((column % 1 == 0).all()) for column in values.T]
        for position, column in enumerate(columns):
            if is_whole[position] and column not in kept:
                stands_apart = position == 0 and not any(is_whole[1:])
                _refuse_identifier(table, column, values[:, position], stands_apart)
        _refuse_total(table, values)
    return values


def refuse_wild_values(
    table: Table, columns: Sequence[int], values: Floats, kept: Collection[int]
) -> None:
    """One code such as 9.97e36 for a missing value would flatten the rest of its column."""
    sample = values[:: max(1, len(values) // _QUANTILE_ROWS)]
    low, high = np.quantile(sample, [0.05, 0.95], axis=0, method="nearest")
    with np.errstate(over="ignore"):
        reach = np.where(high > low, _WILD * (high - low), np.inf)
        is_wild = (values.max(axis=0) > high + reach) | (values.min(axis=0) < low - reach)
    is_wild &= ~np.isin(columns, list(kept))
    if is_wild.any():
        position = int(is_wild.argmax())
        row = int(np.abs(values[:, position]).argmax())
        raise InputError(
            f"{table.place(row)}, {table.title(columns[position])} is {values[row, position]:g}, "
            "which dwarfs the rest of its column, as a code for a missing value does; correct it, "
            f"or add {flag_for(table, columns[position], '--keep-column')} if it was measured"
        )


def _refuse_identifier(table: Table, column: int, values: Floats, stands_apart: bool) -> None:
    steps, is_long = np.diff(values), len(values) >= _MANY_ROWS
    are_distinct = is_long and len(np.unique(values)) == len(values)
    if len(steps) >= 2 and (steps == 1).all():
        reason = "only counts the rows"
    elif is_named_as_identifier(table, column):
        reason = "is named like an identifier"
    elif is_long and ((steps > 0).all() or (steps < 0).all()):
        reason = "holds whole numbers in strict order, as an identifier does"
    elif are_distinct and (stands_apart or np.ptp(values) < 2 * len(values)):
        reason = "holds another whole number in each row, as an identifier does"
    else:
        return
    raise InputError(
        f"{table.path}: {table.title(column)} {reason}; add "
        f"{flag_for(table, column, '--drop-column')}, or "
        f"{flag_for(table, column, '--keep-column')} if it is a measurement"
    )


def _refuse_total(table: Table, values: Floats) -> None:
    last, above = values[-1], values[:-1]
    if len(above) >= 2 and last.any() and np.allclose(last, above.sum(axis=0), rtol=1e-3, atol=0):
        raise InputError(f"{table.place(len(above))} is the total of the rows above it; remove it")
