"""Atomic writes, and NumPy files read without unpickling."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from theory_checks._common.errors import InputError, require
from theory_checks._types import Floats

PARTIAL_SUFFIX = ".partial"
_UNREADABLE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """`path` either keeps what it held or gets all that is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    require(isinstance(value, dict), f"{path} does not hold a JSON object")
    return value


def read_stamped(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object whose `format` is a version from 1 to `newest`."""
    value = read_json(path)
    check_format(path, value.get("format"), newest)
    return value


def check_format(path: Path, stamp: Any, newest: int) -> None:
    require(
        stamp in range(1, newest + 1),
        f"{path} has format {stamp}; this release reads up to format {newest}",
    )


def write_npz(path: Path, arrays: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read_npy(path: Path) -> np.ndarray:
    """Mapped rather than read, so that an oversized array can be refused at once."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except _UNREADABLE:
        raise InputError(f"{path} is not a .npy file of numbers (pickles are never read)") from None


def read_npz(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """The named arrays. A name matches in any letter case, the exact one first."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            stored = archive.files
            keys = {key.lower(): key for key in stored} | {key: key for key in stored}
            wanted = [name for name in (*required, *optional) if name in keys]
            arrays = {name: np.asarray(archive[keys[name]]) for name in wanted}
    except _UNREADABLE:
        raise InputError(
            f"{path} is not a .npz file of plain arrays (object arrays are pickles, and are "
            "never read)"
        ) from None
    for name in required:
        require(name in arrays, f"{path} has no array '{name}'; it has: {', '.join(stored)}")
    return arrays


def finite_matrix(values: Any, name: str) -> Floats:
    """`values` as float64 [samples, dimensions]; a vector is one column."""
    array = np.asarray(values)
    require(array.dtype.kind in "biuf", f"{name} must hold real numbers, not {array.dtype}")
    require(
        array.ndim in (1, 2) and array.size,
        f"{name} must be [samples, dimensions], but has shape {array.shape}",
    )
    matrix = np.ascontiguousarray(array.reshape(len(array), -1), dtype=np.float64)
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(f"{name} has NaN or infinity, first at row {row + 1}, column {column + 1}")
    return matrix
