"""Settings are frozen dataclasses; their command-line flags are derived here."""

import argparse
import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from theory_checks._common.errors import require
from theory_checks._common.registry import Registry

T = TypeVar("T")


def option(
    default: T,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    registry: Registry | None = None,
    version_1: Any = dataclasses.MISSING,
) -> T:
    """A dataclass field that is also a flag, with inclusive bounds or a `registry` of choices.

    A field that is added to released settings needs `version_1`: the value under which the code
    does what it did without the field. A stored run that lacks the field has that value.
    """
    metadata: dict[str, Any] = {"help": help, "low": low, "high": high, "registry": registry}
    if version_1 is not dataclasses.MISSING:
        metadata["version_1"] = version_1
    return dataclasses.field(default=default, metadata=metadata)


def to_stored(settings: Any) -> dict[str, Any]:
    """`asdict`, less the later fields that have their version-1 value.

    So adding a field changes neither a stored run's description nor any hash of it.
    """
    stored = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if "version_1" in field.metadata and value == field.metadata["version_1"]:
            continue
        stored[field.name] = to_stored(value) if dataclasses.is_dataclass(value) else value
    return stored


def stored_options(thing: Any) -> dict[str, Any]:
    """`to_stored` for only the fields that `option` declared. Other objects have none."""
    if not dataclasses.is_dataclass(thing):
        return {}
    names = {field.name for field in _options(type(thing))}
    return {name: value for name, value in to_stored(thing).items() if name in names}


def from_stored(settings_class: type[T], stored: Mapping[str, Any]) -> T:
    """The inverse of `to_stored`, for settings that nest no others."""
    fields = dataclasses.fields(settings_class)  # type: ignore[arg-type]
    later = {one.name: one.metadata["version_1"] for one in fields if "version_1" in one.metadata}
    return settings_class(**(later | dict(stored)))


def validate_options(settings: Any) -> None:
    """Hold every option to its bounds or choices, whether it came from a flag or from Python."""
    for field in _options(type(settings)):
        value, name = getattr(settings, field.name), field.name.replace("_", "-")
        kind, choices = _kind(field)
        if value is None and field.default is None:
            continue
        if field.metadata["registry"]:
            field.metadata["registry"].check(value)
        elif choices:
            require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")
        elif kind in (int, float):
            require(not isinstance(value, str), f"{name} must be a number, not {value!r:.40}")
            require(math.isfinite(value), f"{name} must be a finite number, not {value}")
            require(kind is float or value == int(value), f"{name} must be whole, not {value}")
            # One spelling of each number, so that equal settings are stored alike.
            object.__setattr__(settings, field.name, kind(value))
            low, high = field.metadata["low"], field.metadata["high"]
            require(low is None or value >= low, f"{name} must be at least {low}, not {value}")
            require(high is None or value <= high, f"{name} must be at most {high}, not {value}")


def add_options(parser: argparse.ArgumentParser, settings_class: type, title: str) -> None:
    group = parser.add_argument_group(title)
    for field in _options(settings_class):
        kind, choices = _kind(field)
        default = "" if field.default is None else f" (default: {field.default})"
        registry = field.metadata["registry"]
        names = f": {registry.choices()}" if registry else ""
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            type=kind,
            choices=choices,
            default=argparse.SUPPRESS,
            metavar=None if choices else {int: "N", float: "X"}.get(kind),
            help=(field.metadata["help"] + names + default).replace("%", "%%"),
        )


def given_options(arguments: argparse.Namespace, settings_class: type) -> dict[str, Any]:
    """The options of `settings_class` that the user typed."""
    names = {field.name for field in _options(settings_class)}
    return {name: value for name, value in vars(arguments).items() if name in names}


def _options(settings_class: type) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(settings_class) if "help" in field.metadata]


def _kind(field: dataclasses.Field[Any]) -> tuple[type, tuple[str, ...] | None]:
    hint: Any = field.type
    if isinstance(hint, str):  # in a user's module that postpones its annotations
        hint = {"int": int, "float": float}.get(hint.removesuffix(" | None"), str)
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]
    if typing.get_origin(hint) is Literal:
        return str, typing.get_args(hint)
    return hint, None
