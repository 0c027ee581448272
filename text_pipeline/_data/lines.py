"""The lines of a text file, or of standard input."""

import io
import sys
from pathlib import Path

from theory_checks._common.errors import InputError, require

MAX_MEGABYTES = 500


def read_lines(path: Path | None) -> list[str]:
    """Every line, empty ones too, without its line end. None stands for standard input."""
    name, limit = path or "standard input", MAX_MEGABYTES * 10**6
    too_large = f"{name} is larger than the limit of {MAX_MEGABYTES} MB"
    require(path is None or path.stat().st_size <= limit, too_large)
    data = sys.stdin.buffer.read(limit + 1) if path is None else path.read_bytes()
    require(len(data) <= limit, too_large)
    not_text = f"{name} is not UTF-8 text; save it as UTF-8"
    require(b"\0" not in data, not_text)
    try:
        return [line.rstrip("\n") for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")]
    except UnicodeDecodeError:
        raise InputError(not_text) from None
