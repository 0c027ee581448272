"""The files of a text run. docs/formats.md describes them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from theory_checks._common import folders
from theory_checks._common.errors import require
from theory_checks._common.files import read_stamped, write_json

RUN_FORMAT = 1
CHECKPOINT, WEIGHTS, MODEL = "checkpoint.safetensors", "model.safetensors", "model.json"
FEATURES = "features"  # the finished stages of unfinished training
OUTPUTS = (CHECKPOINT, WEIGHTS, MODEL, "styles/*", "domains/*")

_LONGEST_NAME = 60
_ENTRY_NAME = re.compile(r"\w[\w-]*")
_REQUIRED = ("settings", "domains", "training")
_IF_ABSENT: dict[str, Any] = {"kind": "lstm", "revision": 1, "provenance": {}}


@dataclass(frozen=True)
class Description:
    """model.json. Its other fields are the model's own `extras`."""

    kind: str
    revision: int | str
    provenance: dict[str, Any]
    settings: dict[str, Any]
    domains: list[str]
    training: dict[str, Any]
    extras: dict[str, Any]


def is_finished(folder: Path) -> bool:
    return (folder / MODEL).exists()


def write_description(folder: Path, description: Description) -> None:
    """This goes last: it marks the run as finished."""
    fields = {"format": RUN_FORMAT, **vars(description)}
    extras = fields.pop("extras")
    taken = ", ".join(extras.keys() & fields.keys())
    require(not taken, f"a model's extras cannot be named {taken}")
    write_json(folder / MODEL, fields | extras)


def read_description(folder: Path) -> Description:
    require(
        is_finished(folder),
        f"training in {folder} is unfinished; run the same train command again"
        if (folder / CHECKPOINT).exists() or (folder / FEATURES).exists()
        else f"{folder} is not a trained run: it has no {MODEL}",
    )
    stored = _IF_ABSENT | _read(folder / MODEL, *_REQUIRED)
    del stored["format"]
    fields = {name: stored.pop(name) for name in (*_IF_ABSENT, *_REQUIRED)}
    return Description(**fields, extras=stored)


@contextmanager
def claim_run(
    folder: Path,
    settings: Mapping[str, Any],
    provenance: Mapping[str, Any],
    outputs: Sequence[str],
    reusable: Sequence[str],
) -> Iterator[None]:
    """`claim_folder`, for a run. A refusal leaves no new folder behind."""
    is_new = not folder.exists()
    if reusable and (folder / folders.DESCRIPTION).exists():
        _allow_other_rate(folder, settings, [one for one in outputs if one not in reusable])
    try:
        with folders.claim_folder(folder, settings, outputs, provenance=provenance):
            yield
    except BaseException:
        if is_new and not (folder / folders.DESCRIPTION).exists():
            _remove_if_unused(folder)
        raise


def entry_name(label: str) -> str:
    """The nearest name that a style can have, or "" if there is none.

    >>> entry_name("very formal"), entry_name("-1"), entry_name("+")
    ('very-formal', '_1', '')
    """
    name = "-".join(re.findall(r"[\w-]+", label))
    return re.sub("^-", "_", name)[:_LONGEST_NAME]


def entry_path(folder: Path, kind: str, name: str) -> Path:
    """The file of a "style" or a "domain"."""
    require(
        _ENTRY_NAME.fullmatch(name) and len(name) <= _LONGEST_NAME,
        f"a {kind}'s name has up to {_LONGEST_NAME} letters, digits, _ and -, unlike {name!r}",
    )
    return folder / f"{kind}s" / f"{name.casefold()}.json"


@contextmanager
def new_entry(folder: Path, kind: str, name: str) -> Iterator[Path]:
    """Lock the run, and give the file for a style or domain that it lacks."""
    with folders.lock_folder(folder):
        yield free_entry_path(folder, kind, name)


def free_entry_path(folder: Path, kind: str, name: str) -> Path:
    path = entry_path(folder, kind, name)
    require(not path.exists(), f"the {kind} {name!r} exists; choose another name or delete {path}")
    return path


def write_entry(path: Path, **fields: Any) -> None:
    write_json(path, {"format": RUN_FORMAT, **fields})


def read_entries(folder: Path, kind: str, field: str) -> dict[str, dict[str, Any]]:
    """By name. Each must have `field`."""
    paths = sorted((folder / f"{kind}s").glob("[!.]*.json"))
    return {path.stem: _read(path, field) for path in paths}


def digest_of(value: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _read(path: Path, *fields: str) -> dict[str, Any]:
    stored = read_stamped(path, RUN_FORMAT)
    for field in fields:
        require(field in stored, f"{path} has no '{field}', so it is not part of a text run")
    return stored


def _allow_other_rate(folder: Path, settings: Mapping[str, Any], trained: Sequence[str]) -> None:
    """A run that diverged is tried again at a lower rate, without redoing its early stages."""
    with folders.lock_folder(folder):
        stored = folders.read_description(folder)
        if stored is None or any(any(folder.glob(pattern)) for pattern in trained):
            return
        wanted = json.loads(json.dumps(settings))
        if wanted == stored.get("settings", {}) | {"learning_rate": wanted.get("learning_rate")}:
            write_json(folder / folders.DESCRIPTION, stored | {"settings": wanted})


def _remove_if_unused(folder: Path) -> None:
    with suppress(OSError, ValueError), folders.lock_folder(folder):
        (folder / folders.LOCK).unlink()
        folder.rmdir()
