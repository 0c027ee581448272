"""Where the arithmetic runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from theory_checks._common.errors import require

DEVICES = ("auto", "cpu", "cuda")

# On AMD's CPUs, MKL rounds a product by its alignment in memory, and so by a model's place in its
# stack. This mode stops that. MKL reads it once, at its first product.
if "AMD" in torch.cpu.get_capabilities().get("cpu_name", ""):
    os.environ.setdefault("MKL_CBWR", "AUTO")


def check_device_name(name: str) -> None:
    require(name in DEVICES, f"device must be one of {', '.join(DEVICES)}, not {name!r}")


def choose_device(name: str) -> torch.device:
    check_device_name(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    require(
        name == "cpu" or torch.cuda.is_available(),
        "device cuda is unavailable: PyTorch finds no CUDA GPU here; use cpu or auto",
    )
    return torch.device(name)


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads change the order of sums, and training magnifies that into different scores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
