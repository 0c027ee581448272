"""The files of a matte-edit run. docs/formats.md describes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from text_pipeline._core import run_folder
from text_pipeline._core.backbone import Backbone
from text_pipeline._core.checkpoint import write_tensors
from text_pipeline._core.run_folder import MODEL, RUN_FORMAT, WEIGHTS
from text_pipeline._models.matte_edit.model import EditModel, Pool, Style
from text_pipeline._models.matte_edit.network import EditMatte
from text_pipeline._models.matte_edit.ngrams import Lexicon
from text_pipeline._models.matte_edit.proofreader import Proofreader
from text_pipeline._models.matte_edit.reader import Reader
from text_pipeline._models.matte_edit.settings import EDIT_MODEL, EditSettings
from text_pipeline._models.matte_edit.usage import Usage
from theory_checks._common.errors import InputError
from theory_checks._common.files import write_json

BACKBONE, POOL = "backbone", "pool.safetensors"
OUTPUTS = (*run_folder.OUTPUTS, BACKBONE, POOL, run_folder.FEATURES)


def save_model(
    folder: Path,
    model: EditModel,
    pool: Pool,
    settings: EditSettings,
    domains: list[str],
    training: dict[str, Any],
) -> None:
    """model.json goes last: it marks the run as finished."""
    _write(folder / POOL, {"pool": vars(pool)})
    parts = {"network": model.network.state_dict(), "proofreader": model.proofreader.state_dict()}
    _write(
        folder / WEIGHTS,
        {**parts, "usage": vars(model.usage), "domains": {"centres": model.centres}},
    )
    description = {
        "format": RUN_FORMAT,
        "kind": EDIT_MODEL,
        "settings": asdict(settings),
        "domains": domains,
        "training": training,
        "words": model.lexicon.words,
        "phrases": [" ".join(phrase) for phrase in model.phrases],
    }
    write_json(folder / MODEL, description)


def load_model(
    folder: Path, stored: dict[str, Any], device: torch.device
) -> tuple[EditModel, EditSettings]:
    backbone = Backbone(str((folder / BACKBONE).resolve(strict=True)), device)
    with _opened(folder / WEIGHTS) as parts:
        settings = EditSettings(**stored["settings"])
        phrases = [tuple(phrase.split()) for phrase in stored["phrases"]]
        network = EditMatte(settings, backbone, phrases, len(stored["domains"]))
        proofreader = Proofreader(backbone.dim).to(device)
        for name, module in (("network", network), ("proofreader", proofreader)):
            module.eval().requires_grad_(False).load_state_dict(parts[name])
        lexicon, usage = Lexicon(stored["words"]), Usage(**_arrays(parts["usage"]))
        centres = parts["domains"]["centres"].numpy()
        return EditModel(backbone, network, lexicon, phrases, usage, proofreader, centres), settings


def load_pool(folder: Path) -> Pool:
    with _opened(folder / POOL) as parts:
        return Pool(**_arrays(parts["pool"]))


def save_style(path: Path, fits: dict[str, Style]) -> None:
    ends = ("inside", "outside")
    _write(
        path, {key: vars(s.reader) | {end: vars(s)[end] for end in ends} for key, s in fits.items()}
    )


def load_style(path: Path) -> dict[str, Style]:
    with _opened(path) as parts:
        fits = {}
        for key, part in parts.items():
            arrays = _arrays(part)
            ends = arrays.pop("inside"), arrays.pop("outside")
            fits[key] = Style(Reader(**arrays), *ends)
        return fits


def _write(path: Path, parts: dict[str, dict[str, Any]]) -> None:
    tensors = {
        f"{part}/{name}": torch.as_tensor(value)
        for part, values in parts.items()
        for name, value in values.items()
    }
    write_tensors(path, tensors, {"format": str(RUN_FORMAT)})


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, dict[str, Tensor]]]:
    try:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in safetensors.torch.load(path.read_bytes()).items():
            part, _, name = key.rpartition("/")
            parts.setdefault(part, {})[name] = value
        yield parts
    except (KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged: {error!r:.200}") from None


def _arrays(part: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in part.items()}
