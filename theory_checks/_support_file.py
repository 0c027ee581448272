"""A user's support, from a CSV or .npy file."""

import re
from pathlib import Path

from theory_checks._common.errors import InputError, require
from theory_checks._common.files import read_npy
from theory_checks._common.tables import Table, read_table
from theory_checks._support import Support

_MAX_MEGABYTES = 20
_LATENT_NAME = re.compile(r"(c|content|s|style)[ _.-]?\d*", re.IGNORECASE)


def read_support(path: str | Path, content_dim: int) -> Support:
    """Read a matrix of 0/1: a row for each observed dimension, the content columns first."""
    path = Path(path)
    header = None
    if path.suffix.lower() == ".npy":
        matrix = read_npy(path)
    else:
        table = read_table(path, _MAX_MEGABYTES)
        first = 1 if _has_row_names(table) else 0
        matrix = table.numbers(list(range(first, table.width)))
        header = table.header[first:] if table.header else None
    try:
        support = Support(matrix, content_dim)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if header and all(map(_LATENT_NAME.fullmatch, header)):
        blocks = "".join(name[0].lower() for name in header)
        require(
            "sc" not in blocks,
            f"{path}: the header is {', '.join(header)}, but the content columns must come first",
        )
        require(
            "cs" not in blocks or blocks.count("c") == content_dim,
            f"{path}: the header names {blocks.count('c')} content column(s), not {content_dim}",
        )
    return support


def _has_row_names(table: Table) -> bool:
    """A first column such as x1, x2, ...: a different word in every row."""
    names = [cells[0].lower() for _, cells in table.rows]
    is_word = [name[:1].isalpha() and name not in ("true", "false", "nan") for name in names]
    return all(is_word) and len(set(names)) == len(names)
