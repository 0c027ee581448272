"""Warnings about input files, which one command may read several times."""

from functools import cache

from theory_checks._common.log import warn


@cache
def warn_once(message: str) -> None:
    warn(message)
