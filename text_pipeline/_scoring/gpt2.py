"""GPT-2's nats with less work. Other architectures may not take a tree's mask and positions."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from theory_checks._common.log import Progress

_PIECES_A_TREE, _QUERIES_AT_ONCE = 900, 64  # fewer of either multiply slowly
_ATTENTION = "matte_blocks"
_WORDS_AT_ONCE, _ROWS_AT_ONCE = 512, 16  # so that their logits, or GELU's, stay in the CPU's cache
Places = dict[tuple[int, ...], int]  # of each beginning of a text, in a tree


class _Gelu(nn.Module):
    """GPT-2's, in place and by a sigmoid, which takes a third of the time of a tanh."""

    def forward(self, inputs: Tensor) -> Tensor:
        for rows in inputs.split(_ROWS_AT_ONCE, dim=-2):
            cubic = rows.addcmul(rows, rows.square(), value=0.044715)
            rows *= cubic.mul_(math.sqrt(8 / math.pi)).sigmoid_()
        return inputs


def prepare_gpt2(model: Any) -> None:
    """After this, only `gpt2_nats` can run the model."""
    import transformers

    transformers.AttentionInterface.register(_ATTENTION, _attention)
    model.set_attn_implementation(_ATTENTION)
    for name, module in list(model.named_modules()):
        if type(module).__name__ == "NewGELUActivation":
            model.set_submodule(name, _Gelu())


def gpt2_nats(
    model: Any, texts: Sequence[list[int]], progress: Progress
) -> Iterator[tuple[int, Tensor]]:
    """Each row that is not empty, and the nats of all its pieces but the first.

    Texts are read together as a tree, so what an output shares with its source is read once.
    """
    order = sorted((row for row, text in enumerate(texts) if text), key=texts.__getitem__)
    places: Places = {}
    paths: dict[int, list[int]] = {}
    for done, row in enumerate(order, 1):
        begun = accumulate((piece,) for piece in texts[row][:-1])
        paths[row] = [places.setdefault(past, len(places)) for past in begun]
        if len(places) >= _PIECES_A_TREE or done == len(order):
            states, words = _states(model, places, list(paths.values())), model.lm_head.weight
            parts = [(states @ some.T).logsumexp(dim=1) for some in words.split(_WORDS_AT_ONCE)]
            totals = torch.stack(parts).logsumexp(dim=0)
            for own, path in paths.items():
                yield own, totals[path] - (states[path] * words[texts[own][1:]]).sum(dim=1)
            places, paths = {}, {}
            progress(done / len(order))


def _states(model: Any, places: Places, paths: Sequence[list[int]]) -> Tensor:
    """[places, width]. Each sees the earlier places of its own path alone."""
    mask = torch.full((len(places), len(places)), -torch.inf)
    for path in map(torch.tensor, paths):
        mask[path[:, None], path] = torch.full((len(path), len(path)), -torch.inf).triu(1)
    blocks = []
    for rows in mask.to(model.device).split(_QUERIES_AT_ONCE):
        seen = rows.isfinite().any(dim=0).nonzero()[:, 0]
        blocks.append((seen, rows[:, seen]))
    return model.base_model(
        torch.tensor([[past[-1] for past in places]], device=model.device),
        position_ids=torch.tensor([[len(past) - 1 for past in places]], device=model.device),
        use_cache=False,
        blocks=blocks,
    ).last_hidden_state[0]


def _attention(
    _layer: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, _mask: Any, **given: Any
) -> tuple[Tensor, None]:
    """As `transformers` calls it. Each block of queries meets only the keys that it sees."""
    keys, values, found = keys.contiguous(), values.contiguous(), []
    for own, (seen, mask) in zip(queries.split(_QUERIES_AT_ONCE, 2), given["blocks"], strict=True):
        past = keys.index_select(2, seen), values.index_select(2, seen)
        found.append(scaled_dot_product_attention(own, *past, mask, scale=given["scaling"]))
    return torch.cat([block.transpose(1, 2) for block in found], dim=1), None
