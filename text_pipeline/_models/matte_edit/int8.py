"""A language model whose matrices are 8-bit integers: a quarter of the memory, and far quicker.

PyTorch's own dynamic int8 is deprecated, and has one scale for all of its input, which a language
model's few huge activations spoil. Here each row has its own, after a rotation that spreads them.
"""

import ctypes
import math
import platform
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import scipy.linalg
import torch
from torch import Tensor, nn

# AVX2 adds pairs of products in 16 bits, so the weights leave a bit free.
_MOST_WEIGHT, _MOST_INPUT, _OFFSET = 63, 127, 128
_ROTATED = 64  # columns at a time
_ROTATION = torch.tensor(scipy.linalg.hadamard(_ROTATED)).float()  # its corners are smaller ones
_MOST_UNROTATED = 2**24 // _ROTATED  # so that float32 adds them up exactly
_ROWS_AT_ONCE = 64  # of a matrix, which then stay in the CPU's cache
_LAYERS_A_LOAD = 21
_TINY = 1e-20
_POINTWISE = [1, 1], [0, 0], [1, 1], 1  # a convolution's stride, padding, dilation and groups


def has_int8(device: torch.device) -> bool:
    is_x86 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx2", False)
    return is_x86 and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """As a 1 × 1 convolution, since oneDNN's matrix product packs its weights at every call.

    Every sum is of whole numbers, so a row's result does not depend on the other rows.
    `room` is scratch space for the weights: a new one for each layer fragments the heap.
    """

    def __init__(self, layer: nn.Linear, room: Tensor) -> None:
        super().__init__()
        size = math.gcd(layer.in_features, _ROTATED)
        weights = room[: layer.weight.numel()].view(layer.weight.shape)
        self._scales, self._offsets = torch.empty(2, layer.out_features)
        for start in range(0, layer.out_features, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            rounded, scales = _rounded(_rotated(layer.weight[rows].float()), _MOST_WEIGHT)
            weights[rows], self._scales[rows] = rounded, scales / size
            # Inputs must be unsigned. oneDNN would take their offset out anew at every call.
            self._offsets[rows] = -_OFFSET * rounded.sum(dim=1)
        self._bias = None if layer.bias is None else layer.bias.float().clone()
        self._plain = torch.ones(len(weights)), torch.zeros(len(weights), dtype=torch.long)
        usual_input = [1, weights.shape[1], 1, _ROWS_AT_ONCE]
        self._packed = torch.ops.onednn.qconv_prepack(
            weights[:, :, None, None], self._plain[0], 1.0, 0, *_POINTWISE, usual_input
        )

    def forward(self, inputs: Tensor) -> Tensor:
        image, scales = _as_image(inputs)
        matrix = self._packed, *self._plain, self._offsets
        found = torch.ops.onednn.qconv_pointwise(
            image, 1.0, 0, *matrix, *_POINTWISE, 1.0, 0, torch.float32, "none", [], ""
        )[0, :, 0].T
        found = found.mul_(self._scales).mul_(scales).unflatten(0, inputs.shape[:-1])
        return found if self._bias is None else found.add_(self._bias)


@lru_cache(maxsize=1)  # queries, keys and values are made from the very same tensor
def _as_image(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """In bytes, with a pixel for each row, and the [rows, 1] scales."""
    whole, first_scales = _rounded(inputs.flatten(0, -2), _MOST_UNROTATED)
    rounded, scales = _rounded(_rotated(whole), _MOST_INPUT)
    unsigned = rounded.to(torch.int8).view(torch.uint8).add_(_OFFSET)
    return unsigned[None, None].permute(0, 3, 1, 2), (first_scales * scales)[:, None]


def _rotated(rows: Tensor) -> Tensor:
    """Rotating both factors keeps their product, but for the rotation's size."""
    size = math.gcd(rows.shape[1], _ROTATED)
    return (rows.reshape(-1, size) @ _ROTATION[:size, :size]).view(rows.shape)


def _rounded(rows: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Whole numbers of at most this size, and each row's scale."""
    scales = rows.abs().amax(dim=1).clamp(min=_TINY) / most
    return (rows / scales[:, None]).round_(), scales


class _ByRow(nn.Module):
    """Where threads split a matrix, they round the last few numbers of a share another way."""

    def __init__(self, activation: nn.Module) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.stack(list(map(self.activation, inputs.flatten(0, -2)))).view_as(inputs)


def in_int8(network: Any, load_again: Callable[[], Any]) -> Any:
    """`network`, with int8 linear layers, and working in float32 between them.

    Loading only maps a file, but what is then read stays in memory for as long as any of that load
    is in use. So each share of the layers is read from a load of its own.
    """
    sizes = {}
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            sizes[name] = module.weight.numel()
        elif isinstance(module, nn.Embedding):  # stays in its file, as few rows are ever read
            module.register_forward_hook(lambda _module, _pieces, vectors: vectors.float())
        elif name.endswith(".act_fn"):
            network.set_submodule(name, _ByRow(module))
        else:
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.float()
    room = torch.empty(max(sizes.values()), dtype=torch.int8)
    for place, name in enumerate(sizes):
        if place % _LAYERS_A_LOAD == 0:
            loaded = load_again()
            give_back_gaps()
        network.set_submodule(name, Int8Linear(loaded.get_submodule(name), room))
    give_back_gaps()
    return network


def give_back_gaps() -> None:
    """glibc would keep up to 1 GB that is freed, such as the copy made in packing each matrix."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
