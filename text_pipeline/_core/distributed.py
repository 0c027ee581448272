"""The processes that train one model together. Without torchrun it is a team of one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from identify._run_folder import DESCRIPTION
from theory_checks._common.errors import InputError, require

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    """The process of rank 0 leads: it alone writes the run."""

    rank: int = 0
    size: int = 1

    def lead(self, work: Callable[[], T]) -> T:
        """The leader does the work, and all get its result or its refusal."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome[0] = work()
            except InputError as error:
                outcome[0] = error
        distributed.broadcast_object_list(outcome, device=torch.device("cpu"))
        if isinstance(outcome[0], InputError):
            raise outcome[0]
        return outcome[0]

    def claim(self, folder: Path, claim_folder: Callable[[], object]) -> None:
        self.lead(claim_folder)
        require((folder / DESCRIPTION).exists(), f"{folder} must be on a disk that all nodes share")

    def rows(self, count: int, first: int) -> slice:
        """This process's part of a batch. The leader's holds the `first` rows, or more."""
        start, end = (
            rank and min(count, max(first, -(-count * rank // self.size)))
            for rank in (self.rank, self.rank + 1)
        )
        return slice(start, end)

    def sum(self, value: Tensor) -> Tensor:
        """Over the processes, without a gradient."""
        total = value.detach().clone()
        if self.size > 1:
            distributed.all_reduce(total)
        return total

    def copy_leader(self, network: nn.Module) -> None:
        for tensor in network.state_dict().values() if self.size > 1 else ():
            distributed.broadcast(tensor, 0)

    def sum_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """A parameter that no process used keeps no gradient, so that Adam leaves it alone."""
        if self.size == 1:
            return
        weights = list(parameters)
        used = weights[0].new_tensor([weight.grad is not None for weight in weights])
        parts = [(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights]
        *sums, used = self.sum(torch.cat([*parts, used])).split([*map(len, parts), len(used)])
        for weight, total, users in zip(weights, sums, used.tolist(), strict=True):
            weight.grad = total.view_as(weight) if users else None


ALONE = Team()
