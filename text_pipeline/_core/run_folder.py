"""The files of a text run. docs/formats.md describes them."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch

from text_pipeline._core.checkpoint import write_tensors
from text_pipeline._data.encoded import Vocabulary
from text_pipeline._models.lstm.network import TextMatte
from text_pipeline._models.lstm.settings import TextSettings
from theory_checks._common.errors import InputError, require
from theory_checks._common.files import read_json, write_json

RUN_FORMAT = 1
CHECKPOINT, WEIGHTS, MODEL = "checkpoint.safetensors", "model.safetensors", "model.json"
FEATURES = "features"
OUTPUTS = (CHECKPOINT, WEIGHTS, MODEL, "styles/*", "domains/*")
_NAME = re.compile(r"\w[\w-]{0,59}")


def save_model(
    folder: Path,
    network: TextMatte,
    vocabulary: Vocabulary,
    domains: list[str],
    training: dict[str, Any],
) -> None:
    """model.json goes last: it marks the run as finished."""
    write_tensors(folder / WEIGHTS, network.state_dict(), {"run_format": str(RUN_FORMAT)})
    description = {
        "format": RUN_FORMAT,
        "settings": asdict(network.text_settings),
        "domains": domains,
        "training": training,
        "vocabulary": vocabulary.words,
    }
    write_json(folder / MODEL, description)


def read_description(folder: Path) -> dict[str, Any]:
    require(
        (folder / MODEL).exists(),
        f"training in {folder} is unfinished; run the same train command again"
        if (folder / CHECKPOINT).exists() or (folder / FEATURES).exists()
        else f"{folder} is not a trained run: it has no {MODEL}",
    )
    return _read(folder / MODEL, "settings", "domains", "training")


def load_model(folder: Path, stored: dict[str, Any]) -> tuple[TextMatte, Vocabulary]:
    try:
        vocabulary = Vocabulary(stored["vocabulary"])
        settings = TextSettings(**stored["settings"])
        network = TextMatte(settings, len(vocabulary), len(stored["domains"]))
        network.load_state_dict(safetensors.torch.load((folder / WEIGHTS).read_bytes()))
    except (KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"the model in {folder} is damaged: {error!r:.200}") from None
    return network.eval(), vocabulary


def new_entry(folder: Path, kind: str, name: str) -> Path:
    """Where a new style or domain goes."""
    require(_NAME.fullmatch(name), f"a {kind}'s name has letters, digits, _ and -, unlike {name!r}")
    path = folder / f"{kind}s" / f"{name.casefold()}.json"
    require(not path.exists(), f"the {kind} {name!r} exists; choose another name or delete {path}")
    return path


def write_entry(path: Path, **fields: Any) -> None:
    write_json(path, {"format": RUN_FORMAT, **fields})


def read_entries(folder: Path, kind: str, field: str) -> dict[str, Any]:
    paths = sorted((folder / f"{kind}s").glob("[!.]*.json"))
    return {path.stem: _read(path, field)[field] for path in paths}


def _read(path: Path, *fields: str) -> dict[str, Any]:
    stored = read_json(path)
    require(
        stored.get("format") == RUN_FORMAT,
        f"{path} has format {stored.get('format')}; this release reads format {RUN_FORMAT}",
    )
    for field in fields:
        require(field in stored, f"{path} has no '{field}', so it is not part of a text run")
    return stored
