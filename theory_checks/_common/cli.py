"""How every command starts and ends: bad input gets one line and a non-zero exit."""

import argparse
import errno
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from theory_checks._common.errors import InputError
from theory_checks._common.log import LOGGER

# PyTorch, safetensors and the loader of shared libraries report these in errors of their own.
_NO_MEMORY = ("out of memory", "allocate memory", "bad_alloc", "failed to map segment")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Quiet(argparse.Action):
    def __call__(self, *_: Any, **__: Any) -> None:
        LOGGER.setLevel(logging.WARNING)


class Parser(argparse.ArgumentParser):
    def __init__(self, module: str, description: str | None) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        super().__init__(prog=f"python -m {module}", description=description, allow_abbrev=False)
        self.add_argument("--quiet", action=_Quiet, nargs=0, help="show warnings, but no progress")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def run_command(main: Callable[[], int | None]) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as input is, whatever the locale
    try:
        sys.exit(main())
    except InputError as error:
        _fail(str(error), 2)
    except KeyboardInterrupt:
        _fail("interrupted; finished work is kept", 130)
    except Exception as error:
        message = _machine_fault(error)
        if message is None:
            raise
        _fail(message, 2)


def _machine_fault(error: Exception) -> str | None:
    """One line if the machine is at fault, and None if the program is."""
    text = " ".join(str(error).split())
    if isinstance(error, MemoryError) or any(sign in text.lower() for sign in _NO_MEMORY):
        detail = f" ({text:.160})" if text else ""
        return f"out of memory{detail}; try less data, or a smaller model or batch"
    if isinstance(error, OSError) and error.filename:
        # A failed copy names its source first, but it is the target that lacks room.
        target = error.filename2 if error.errno in _NO_ROOM else None
        return f"{target or error.filename}: {error.strerror}"
    for reason in map(os.strerror, _NO_ROOM):
        if reason in text:
            return f"cannot write: {reason}; make room, and run the command again"
    return text if isinstance(error, OSError) else None


def _fail(message: str, status: int) -> NoReturn:
    print("error: " + " ".join(message.splitlines()), file=sys.stderr, flush=True)
    sys.exit(status)
