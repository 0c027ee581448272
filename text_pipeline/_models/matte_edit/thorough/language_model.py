"""The causal language model that `thorough` writes with."""

from collections.abc import Sequence
from functools import lru_cache

import torch

from text_pipeline._core.pretrained import load_pretrained


class LanguageModel:
    def __init__(self, name: str, device: torch.device) -> None:
        advice = "give --writer a folder that holds it"
        self.network, self._tokeniser = load_pretrained(
            "AutoModelForCausalLM", name, device, advice, _quickest_type(device)
        )
        count = self.network.get_output_embeddings().weight.shape[0]
        self.pieces: list[str] = self._tokeniser.batch_decode([[n] for n in range(count)])

    def encode(self, text: str) -> list[int]:
        return self._tokeniser.encode(text, add_special_tokens=False, split_special_tokens=True)

    def decode(self, pieces: Sequence[int]) -> str:
        return self._tokeniser.decode(list(pieces))


@lru_cache(maxsize=1)
def load_language_model(name: str, device: torch.device) -> LanguageModel:
    return LanguageModel(name, device)


def _quickest_type(device: torch.device) -> torch.dtype:
    """Half precision is many times slower on a CPU that has no instructions for it."""
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32
