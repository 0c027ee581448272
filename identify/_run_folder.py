"""An output folder belongs to one experiment, which its experiment.json describes."""

import json
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from theory_checks._common.errors import InputError, require
from theory_checks._common.files import read_json, write_json

FOLDER_FORMAT = 1
DESCRIPTION = "experiment.json"


def versions() -> dict[str, str]:
    packages = {
        name: version(name) for name in ("matte-testbed", "torch", "numpy", "scipy", "zuko")
    }
    return packages | {"python": platform.python_version(), "platform": platform.platform()}


def claim_folder(
    folder: Path,
    settings: dict[str, Any],
    outputs: Sequence[str],
    growing: dict[str, list[Any]] | None = None,
) -> None:
    """Record the experiment in `folder`, unless that would cost the user anything it holds.

    `outputs` are glob patterns of what the experiment writes. The lists in `growing`, such as
    seeds, may gain members from one start to the next.
    """
    require(folder.is_dir() or not folder.exists(), f"{folder} is a file, not a folder")
    settings, growing = json.loads(json.dumps(settings)), growing or {}
    if (folder / DESCRIPTION).exists():
        stored = read_json(folder / DESCRIPTION)
        require(
            stored.get("format") == FOLDER_FORMAT,
            f"{folder} holds an experiment of format {stored.get('format')}, and this release "
            f"writes format {FOLDER_FORMAT}; choose another folder",
        )
        differences = _differences(stored.get("settings"), settings, "settings")
        for name, members in growing.items():
            if not set(stored.get(name, ())) <= set(members):
                differences.append(f"its {name} are {stored[name]}, which may only be added to")
        for difference in differences[:1]:
            raise InputError(
                f"{folder} holds another experiment ({difference}); choose another folder"
            )
    else:
        for existing in (path for pattern in outputs for path in folder.glob(pattern)):
            raise InputError(
                f"{folder} holds another experiment's {existing.name}; choose another folder"
            )
    description = {"format": FOLDER_FORMAT, "settings": settings, **growing, "versions": versions()}
    write_json(folder / DESCRIPTION, description)


def _differences(stored: Any, wanted: Any, name: str) -> list[str]:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        keys = wanted | stored
        return [d for key in keys for d in _differences(stored.get(key), wanted.get(key), key)]
    return [] if stored == wanted else [f"its {name} is {stored!s:.40}, not {wanted!s:.40}"]
