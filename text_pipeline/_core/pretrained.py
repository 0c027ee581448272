"""Public pretrained models, by name or from a folder. Weights are never unpickled."""

from importlib.util import find_spec
from typing import Any

import torch
from safetensors import SafetensorError

from theory_checks._common.errors import InputError, require


def load_pretrained(
    kind: str, name: str, device: torch.device, advice: str = "give a folder that holds it"
) -> tuple[Any, Any]:
    """A frozen model, as the `transformers` class `kind` loads it, and its tokeniser."""
    require(
        find_spec("transformers"),
        "pretrained models need the text extra: in the repository, run pip install '.[text]'",
    )
    import transformers  # takes seconds, and the LSTM models do without it

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = getattr(transformers, kind).from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
        tokeniser = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"could not load {name} ({error!s:.120}); {advice}") from None
    return model.to(device).eval().requires_grad_(False), tokeniser
