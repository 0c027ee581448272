"""Many continuations of one prompt, read as a single sequence in which each sees only its own past.

A batch would hold the prompt's keys and values once for every row, which takes gigabytes.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from text_pipeline._core.attention_cache import cache_name


class Tree:
    """A path lists the places of the pieces that follow the prompt, along one continuation."""

    def __init__(self, network: Any, prompt: Sequence[int]) -> None:
        self._network, self._cache_name = network, cache_name(network.base_model)
        with torch.no_grad():
            read = network.base_model(torch.tensor([prompt], device=network.device), use_cache=True)
        self._cache = getattr(read, self._cache_name)
        self._prompt = self._size = len(prompt)

    def copy(self) -> "Tree":
        other = copy.copy(self)
        other._cache = copy.deepcopy(self._cache)
        return other

    @torch.no_grad()
    def grow(
        self, paths: Sequence[list[int]], pieces: Sequence[Sequence[int]]
    ) -> tuple[list[list[int]], list[Tensor]]:
        """Each path with its pieces added, and the model's state after each of those."""
        network, lengths = self._network, list(map(len, pieces))
        start, self._size = self._size, self._size + sum(lengths)
        sees = torch.zeros(sum(lengths), self._size, dtype=torch.bool)
        sees[:, : self._prompt] = True
        grown, positions, place = [], list[int](), start
        for path, length in zip(paths, lengths, strict=True):
            rows, own = slice(place - start, place - start + length), slice(place, place + length)
            sees[rows, path] = True
            sees[rows, own] = torch.ones(length, length, dtype=torch.bool).tril()
            positions += range(self._prompt + len(path), self._prompt + len(path) + length)
            grown.append([*path, *range(place, place + length)])
            place += length
        mask = torch.zeros(sees.shape, dtype=network.dtype).masked_fill(~sees, -torch.inf)
        states = network.base_model(
            torch.tensor([[piece for own in pieces for piece in own]], device=network.device),
            position_ids=torch.tensor([positions], device=network.device),
            attention_mask=mask[None, None].to(network.device),
            use_cache=True,
            **{self._cache_name: self._cache},
        ).last_hidden_state[0]
        return grown, list(states.split(lengths))

    @torch.no_grad()
    def log_probabilities(self, states: Sequence[Tensor]) -> list[Tensor]:
        """Of the piece that follows each state."""
        logits = self._network.get_output_embeddings()(torch.cat(list(states)))
        return list(logits.float().log_softmax(dim=1).cpu().split(list(map(len, states))))
