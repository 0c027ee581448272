"""Public pretrained models, by name or from a folder. Weights are never unpickled."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from theory_checks._common.errors import InputError, require

_ADVICE = "give a folder that holds it"
_LOADED_SUFFIXES = (".safetensors", ".json", ".txt", ".model", ".jinja")


def load_pretrained(
    kind: str,
    name: str,
    device: torch.device,
    advice: str = _ADVICE,
    dtype: torch.dtype = torch.float32,
) -> tuple[Any, Any]:
    """A frozen model, as the `transformers` class `kind` loads it, and its tokeniser."""
    _require_transformers()
    import transformers  # takes seconds, and the LSTM models do without it

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source: dict[str, Any] = {"trust_remote_code": False}
    if not Path(name).is_dir():
        source["revision"] = model_revision(name, advice)
    # Where this switch exists, it may be on by default, and then fetches code from the hub.
    has_kernels = hasattr(transformers.PreTrainedModel, "use_kernels")
    kernels = {"use_kernels": False} if has_kernels else {}
    try:
        model = getattr(transformers, kind).from_pretrained(
            name, use_safetensors=True, dtype=dtype, **source, **kernels
        )
        tokeniser = transformers.AutoTokenizer.from_pretrained(name, **source)
    except (OSError, ValueError, SafetensorError) as error:
        raise _not_loaded(name, error, advice) from None
    return model.to(device).eval().requires_grad_(False), tokeniser


def model_revision(name: str, advice: str = _ADVICE) -> str:
    """What `load_pretrained` loads: a commit of the hub, or a hash of a folder's files."""
    if Path(name).is_dir():
        return _folder_hash(Path(name))
    _require_transformers()
    try:
        return _hub_commit(name)
    except (OSError, ValueError) as error:
        raise _not_loaded(name, error, advice) from None


@cache  # so that one process never mixes two revisions
def _hub_commit(name: str) -> str:
    from huggingface_hub import hf_hub_download

    # Offline, this gives the cached file. The cache names a file's folder by its commit.
    return Path(hf_hub_download(name, "config.json")).parent.name


def _folder_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix in _LOADED_SUFFIXES and path.is_file():
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return f"sha256-{digest.hexdigest()[:16]}"


def _require_transformers() -> None:
    require(
        find_spec("transformers"),
        "pretrained models need the text extra: in the repository, run pip install '.[text]'",
    )


def _not_loaded(name: str, error: Exception, advice: str) -> InputError:
    return InputError(f"could not load {name} ({error!s:.120}); {advice}")
