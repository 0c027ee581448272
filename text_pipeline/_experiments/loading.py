"""From what a user names to a `System`."""

import copy
import inspect
import re
from collections.abc import Sequence
from typing import Any

from text_pipeline._core.model import ModelSpec, load_model
from text_pipeline._experiments.model_system import ModelSystem
from text_pipeline._experiments.names import COPY, PUBLISHED, SYSTEMS, file_stem, system_names
from text_pipeline._experiments.system import System
from theory_checks._common.errors import InputError, require
from theory_checks._common.registry import is_import_path

SystemLike = str | System | type[System] | ModelSpec | type[ModelSpec]

_NAME = re.compile(r"\w[\w.:-]{0,99}")


def load_systems(given: Sequence[SystemLike]) -> list[System]:
    require(not isinstance(given, str), "give a list of systems, not one name")
    systems = [load_system(one) for one in given]
    stems = [file_stem(system.name).casefold() for system in systems]
    for system, stem in zip(systems, stems, strict=True):
        require(stems.count(stem) == 1, f"two systems are named {system.name}; each needs its own")
    return systems


def load_system(given: SystemLike) -> System:
    """A copy that has its name. An import path runs code, so it must come from the user."""
    if isinstance(given, str) and not is_import_path(given):
        return _built_in(given)
    found = SYSTEMS.load(given) if isinstance(given, str) else given
    system = _as_system(found)
    if not system.name:
        kind = type(system.model if type(system) is ModelSystem else system)
        system.name = given if isinstance(given, str) else f"{kind.__module__}:{kind.__name__}"
    require(
        isinstance(system.name, str) and _NAME.fullmatch(system.name),
        f"a system's name has letters, digits and _.:- alone, unlike {system.name!r:.60}",
    )
    require(
        system.name.casefold() not in (COPY, *PUBLISHED, *system_names()),
        f"{system.name} is the name of a built-in row; give your system another",
    )
    return system


def _built_in(name: str) -> System:
    require(
        name in system_names(),
        f"unknown system {name!r}; choose from {', '.join(system_names())}, or your own as "
        "module:Name",
    )
    system = _as_system(SYSTEMS.load(name) if name in SYSTEMS.names() else load_model(name))
    system.name = name
    return system


def _as_system(found: Any) -> System:
    kind = found if isinstance(found, type) else type(found)
    if issubclass(kind, ModelSpec):
        return ModelSystem(load_model(found))
    require(issubclass(kind, System), f"{kind.__name__} is neither a System nor a ModelSpec")
    if found is not kind:
        return copy.copy(found)
    require(not inspect.isabstract(kind), f"the system {kind.__name__} lacks the method transfer")
    try:
        inspect.signature(kind).bind()
    except TypeError as error:
        raise InputError(f"{kind.__name__} needs arguments ({error}); name an instance") from None
    return kind()
