"""The pretend device refuses what CUDA refuses, allows what it allows, and counts."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from tests.pretend_cuda import CUDA, pretend_cuda


@pytest.fixture
def gpu():
    with pretend_cuda() as traffic:
        yield traffic


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def lstm_gradient(x, training, create_graph=False):
    lstm = nn.LSTM(3, 2).to("cuda").train(training)
    return torch.autograd.grad(lstm(x)[0].sum(), lstm.weight_ih_l0, create_graph=create_graph)[0]


def packed(x, lengths):
    sequences = pack_padded_sequence(x[:, :, None], lengths, enforce_sorted=False)
    return pad_packed_sequence(nn.LSTM(1, 2).to("cuda")(sequences)[0])[0]


REFUSED = {
    "sum": (lambda x: x + torch.ones(3), "same device"),
    "view": (lambda x: x.T[0] * torch.ones(3), "same device"),
    "layer": (lambda x: nn.Linear(3, 1)(x), "same device"),
    "embedding": (lambda x: nn.Embedding(2, 2).to("cuda")(torch.tensor([0])), "same device"),
    "stack": (lambda x: torch.stack([x.sum(), torch.tensor(1.0)]), "same device"),
    "total": (lambda x: torch.tensor(0.0).add_(x.sum()), "same device"),
    "assignment": (lambda x: x.__setitem__([0, 1], torch.ones(2, 3)), "same device"),
    "thread": (lambda x: in_thread(lambda: x + torch.ones(3)), "same device"),
    "vmap": (lambda x: torch.vmap(lambda row: row + torch.ones(3))(x), "same device"),
    "index": (lambda x: torch.ones(3)[x[0].long()], "indices should be"),
    "numpy": (lambda x: x.numpy(), "to numpy"),
    "asarray": (lambda x: np.asarray(x), "to numpy"),
    "generator": (lambda x: torch.rand(2, device="cuda", generator=torch.Generator()), "generator"),
    "integers": (lambda x: x.long() @ x.long(), "not implemented"),
    "lengths": (lambda x: pack_padded_sequence(x, x[0].long()), "1D CPU int64"),
    "lstm at rest": (lambda x: lstm_gradient(x, training=False), "training mode"),
    "lstm twice": (lambda x: lstm_gradient(x, training=True, create_graph=True), "double backward"),
}
ALLOWED = {
    "scalar": lambda x: x * torch.tensor(2.0),
    "host index": lambda x: x[torch.tensor([0, 1])],
    "list index": lambda x: x[[0, 1]],
    "copy": lambda x: x.copy_(torch.zeros(3)),
    "new": lambda x: x.new_tensor([1, 2, 3]) + x.new_zeros(3) + torch.zeros_like(x),
    "type_as": lambda x: torch.ones(3).type_as(x),
    "deepcopy": copy.deepcopy,
    "layer": lambda x: copy.deepcopy(nn.Linear(3, 1).to(x.device))(x),
    "jvp": lambda x: torch.func.jvp(lambda y: y.sin() @ x, (x,), (x,))[1],
    "lstm": lambda x: lstm_gradient(x, training=True),
    "packed": lambda x: packed(x, torch.tensor([1, 3, 2])),
    "inference": torch.inference_mode()(lambda x: packed(x, torch.tensor([1, 3, 2]))),
    "thread": lambda x: in_thread(lambda: x + torch.ones(3, device=x.device)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cuda_refuses(gpu, name):
    action, cause = REFUSED[name]
    with pytest.raises((RuntimeError, TypeError), match=cause):
        action(torch.ones(3, 3, device="cuda"))


@pytest.mark.parametrize("name", ALLOWED)
def test_what_cuda_allows_stays_on_the_device(gpu, name):
    result = ALLOWED[name](torch.ones(3, 3, device="cuda"))
    assert result.device == CUDA
    assert np.isfinite(result.detach().cpu().numpy()).all()


def test_a_gradient_returns_to_its_own_device(gpu):
    weight = torch.ones(3, requires_grad=True)
    (2 * weight.to("cuda")).sum().backward()
    assert weight.grad.numpy().tolist() == [2, 2, 2]


def test_uploads_and_waits_are_counted(gpu):
    x = torch.arange(4.0, device="cuda").to("cuda") + 1
    assert (gpu.uploads, gpu.synchronisations, gpu.kernels) == (0, 0, 2)
    torch.ones(2).to("cuda"), torch.tensor([1], device="cuda"), x[[0]], x.copy_(torch.ones(4))
    assert (gpu.uploads, gpu.synchronisations) == (4, 0)
    x.sum().item(), bool(x[0]), x.tolist(), x.cpu(), x[x > 0]
    assert (gpu.uploads, gpu.synchronisations) == (4, 5)
    assert sorted(gpu.lines.values()) == [4, 5] and all(__file__ in line for line in gpu.lines)


def test_the_device_leaves_with_its_block():
    before = torch.cuda.is_available()
    with pretend_cuda():
        assert torch.cuda.is_available()
    assert torch.cuda.is_available() == before
