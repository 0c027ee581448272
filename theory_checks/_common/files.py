"""Atomic writes, and NumPy files read without unpickling."""

import csv
import io
import json
import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np

from theory_checks._common.cells import as_text
from theory_checks._common.errors import InputError, require
from theory_checks._types import Floats

PARTIAL_SUFFIX = ".partial"
_MAX_MAGNITUDE = 1e300
NPZ_FORMAT = 1  # the newest of data sets and latents
_UNREADABLE = (
    ValueError,
    EOFError,
    NotImplementedError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


class ArrayHeader(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def width(self) -> int:
        return self.shape[1] if len(self.shape) == 2 else 1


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
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):  # as when the disk is full
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_cells(path: Path, rows: Iterable[Iterable[str]]) -> None:
    """A CSV file whose cells may hold a user's text."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    write_text(path, text.getvalue())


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
    with _as_numpy_file(path, ".npy"), path.open("rb") as file:
        header = _array_header(file)
    _check_plain(str(path), header)
    with _as_numpy_file(path, ".npy"):
        return np.lib.format.open_memmap(path, mode="r")


def npz_headers(path: Path) -> dict[str, ArrayHeader]:
    """Each array's shape and type, without reading any."""
    headers = {}
    with _as_numpy_file(path, ".npz"), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    headers[member.removesuffix(".npy")] = _array_header(file)
    return headers


def find_array(stored: Collection[str], name: str) -> str | None:
    """A name matches in any letter case, the exact one first."""
    if name in stored:
        return name
    return next((key for key in stored if key.lower() == name.lower()), None)


def required_array(path: Path, stored: Collection[str], name: str) -> str:
    key = find_array(stored, name)
    if key is None:
        raise InputError(f"{path} has no array '{name}'; it has: {', '.join(stored) or 'none'}")
    return key


def read_npz(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """The named arrays, of a file that is unstamped or of a known format."""
    headers = npz_headers(path)
    _check_npz_format(path, headers)
    keys = {name: required_array(path, headers, name) for name in required}
    keys |= {name: key for name in optional if (key := find_array(headers, name))}
    for key in keys.values():
        _check_plain(f"{path}: the array '{key}'", headers[key])
    return {name: _read_member(path, key) for name, key in keys.items()}


def finite_matrix(values: Any, name: str, max_columns: int | None = None) -> Floats:
    """`values` as float64 [samples, dimensions]; a vector is one column."""
    array = np.asarray(values)
    require(array.dtype.kind in "biuf", f"{name} must hold real numbers, not {array.dtype}")
    require(
        array.ndim in (1, 2) and array.size,
        f"{name} must be [samples, dimensions], but has shape {array.shape}",
    )
    array = array.reshape(len(array), -1)
    if max_columns is not None:
        check_width(name, array.shape[1], max_columns)
    matrix = np.ascontiguousarray(array, dtype=np.float64)
    is_finite = np.isfinite(matrix)
    if not is_finite.all():
        row, column = np.unravel_index(is_finite.argmin(), matrix.shape)
        raise InputError(f"{name} has NaN or infinity, first at row {row + 1}, column {column + 1}")
    require(
        max(matrix.max(), -matrix.min()) <= _MAX_MAGNITUDE,
        f"{name} has values beyond ±{_MAX_MAGNITUDE:g}, whose differences overflow; are they "
        "codes for missing values?",
    )
    return matrix


def check_width(source: object, width: int, limit: int) -> None:
    require(width <= limit, f"{source} has {width} columns; the limit is {limit}")


@contextmanager
def _as_numpy_file(path: Path, suffix: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE:
        raise InputError(
            f"{path} is not a whole {suffix} file as NumPy saves it; is it cut short, or of "
            "another kind?"
        ) from None


def _array_header(file: IO[bytes]) -> ArrayHeader:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    return ArrayHeader(shape, dtype)


def _check_plain(source: str, header: ArrayHeader) -> None:
    require(
        not header.dtype.hasobject,
        f"{source} holds Python objects, as pandas gives for text, and pickles are never read; "
        "save np.asarray(values, dtype=str) for labels, or dtype=float for numbers",
    )


def _read_member(path: Path, key: str) -> np.ndarray:
    with (
        _as_numpy_file(path, ".npz"),
        zipfile.ZipFile(path) as archive,
        archive.open(f"{key}.npy") as file,
    ):
        return np.lib.format.read_array(file, allow_pickle=False)


def _check_npz_format(path: Path, headers: dict[str, ArrayHeader]) -> None:
    header = headers.get("format")
    if header is None or header.shape not in ((), (1,)) or header.dtype.hasobject:
        return
    try:
        stamp = float(_read_member(path, "format").item())
    except (TypeError, ValueError):
        return  # a user's own array of that name
    check_format(path, int(stamp) if stamp.is_integer() else stamp, NPZ_FORMAT)
