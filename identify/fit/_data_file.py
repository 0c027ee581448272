"""A user's observations, from a .npz, .npy or CSV file."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._common.errors import require
from theory_checks._common.files import read_npy, read_npz
from theory_checks._common.tables import read_table

_MAX_MEGABYTES = 200
_DOMAIN_NAMES = ("u", "domain")


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help=".npz with `x` and optional `u`, .npy, or CSV"
    )
    parser.add_argument("--domain-column", metavar="NAME", help="the CSV column that holds u")


def read_data(arguments: argparse.Namespace) -> tuple[ArrayLike, ArrayLike | None]:
    """x, and the domain labels if there are any."""
    path, domain_column = arguments.data, arguments.domain_column
    suffix = path.suffix.lower()
    if suffix in (".npz", ".npy"):
        require(domain_column is None, "--domain-column is for CSV; a .npz holds domains as `u`")
        arrays = read_npz(path, ["x"], ["u"]) if suffix == ".npz" else {"x": read_npy(path)}
        return arrays["x"], arrays.get("u")
    table = read_table(path, _MAX_MEGABYTES)
    domain = None if domain_column is None else table.find(domain_column)
    columns = [column for column in range(table.width) if column != domain]
    names = [table.header[column] if table.header else str(column + 1) for column in columns]
    # Either kind of column would be fitted as a measurement, and quietly take up a latent.
    for name in names:
        require(
            domain is not None or name.lower() not in _DOMAIN_NAMES,
            f"{path} has a column '{name}'; add --domain-column {name}, or rename it if it is a "
            "measurement",
        )
    x = table.numbers(columns)
    for name, steps in zip(names, np.diff(x, axis=0).T, strict=True):
        require(
            len(steps) < 2 or (steps != 1).any(),
            f"{path}: column '{name}' only counts the rows; remove it",
        )
    require(
        len(x) < 3 or not x[-1].any() or not np.allclose(x[-1], x[:-1].sum(axis=0), 1e-3, 0),
        f"{path}, line {table.rows[-1][0]} is the total of the rows above it; remove it",
    )
    return x, None if domain is None else table.labels(domain)
