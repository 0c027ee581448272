"""How every command starts and ends: bad input gets one line and a non-zero exit."""

import argparse
import io
import logging
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from theory_checks._common.errors import InputError
from theory_checks._common.log import LOGGER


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
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except KeyboardInterrupt:
        _fail("interrupted; finished work is kept", 130)


def _fail(message: str, status: int) -> NoReturn:
    print("error: " + " ".join(message.splitlines()), file=sys.stderr, flush=True)
    sys.exit(status)
