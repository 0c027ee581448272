"""An output folder belongs to one experiment, which its experiment.json describes."""

import json
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from theory_checks._common.errors import InputError, require
from theory_checks._common.files import read_stamped, write_json

FOLDER_FORMAT = 1
DESCRIPTION = "experiment.json"
LOCK = ".lock"


def versions() -> dict[str, str]:
    packages = {
        name: version(name) for name in ("matte-testbed", "torch", "numpy", "scipy", "zuko")
    }
    return packages | {"python": platform.python_version(), "platform": platform.platform()}


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Be the only writer of `folder`. The system frees the lock if the process dies."""
    require(folder.is_dir() or not folder.exists(), f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another process is writing to {folder}; wait for it, or choose another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()


def read_description(folder: Path) -> dict[str, Any] | None:
    """The folder's experiment.json, if it has one."""
    path = folder / DESCRIPTION
    return read_stamped(path, FOLDER_FORMAT) if path.exists() else None


@contextmanager
def claim_folder(
    folder: Path,
    settings: Mapping[str, Any],
    outputs: Sequence[str],
    growing: Mapping[str, Sequence[Any]] | None = None,
    *,
    provenance: Mapping[str, Any] | None = None,
) -> Iterator[None]:
    """Lock `folder` and record the experiment in it, unless that would cost the user anything.

    Args:
        settings: must equal the stored ones. Write dataclasses with `options.to_stored`.
        outputs: glob patterns of what the experiment writes. If it fails before it has written
            any, the folder is left free for a try with other settings.
        growing: lists, such as seeds, that may gain members from one start to the next.
        provenance: facts, such as a digest of the data, that older releases did not record. Each
            must equal the stored one if there is one, and is recorded otherwise.
    """
    wanted = json.loads(json.dumps({"settings": settings, "provenance": provenance or {}}))
    growing = growing or {}
    with lock_folder(folder):
        stored = read_description(folder)
        if stored is None:
            existing = _first_output(folder, outputs)
            if existing is not None:
                raise InputError(
                    f"{folder} holds another experiment's {existing.name}; choose another folder"
                )
        else:
            differences = _conflicts(stored, wanted, growing)
            if differences:
                raise InputError(
                    f"{folder} holds another experiment ({differences[0]}); choose another folder"
                )
            wanted["provenance"] = stored.get("provenance", {}) | wanted["provenance"]
        description = {"format": FOLDER_FORMAT, **wanted, **growing, "versions": versions()}
        write_json(folder / DESCRIPTION, description)
        try:
            yield
        except BaseException:
            if _first_output(folder, outputs) is None:
                (folder / DESCRIPTION).unlink()
            raise


def _first_output(folder: Path, outputs: Sequence[str]) -> Path | None:
    found = (path for pattern in outputs for path in folder.glob(pattern))
    return next((path for path in found if path.name not in (LOCK, DESCRIPTION)), None)


def _conflicts(
    stored: Mapping[str, Any], wanted: Mapping[str, Any], growing: Mapping[str, Sequence[Any]]
) -> list[str]:
    found = _differences(stored.get("settings"), wanted["settings"], "settings")
    for name, value in stored.get("provenance", {}).items():
        if name in wanted["provenance"]:
            found += _differences(value, wanted["provenance"][name], name)
    for name, members in growing.items():
        if not set(stored.get(name, ())) <= set(members):
            found.append(f"its {name} are {stored[name]}, which may only be added to")
    return found


def _differences(stored: Any, wanted: Any, name: str) -> list[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        found = []
        for key in wanted | stored:
            found += _differences(stored.get(key), wanted.get(key), key)
        return found
    if stored == wanted:
        return []
    return [f"its {name} is {_shown(stored)}, not {_shown(wanted)}"]


def _shown(value: Any) -> str:
    return "unset" if value is None else f"{value!s:.40}"
