"""The loop of both stages. A step's randomness depends on its number alone, so it resumes."""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from text_pipeline._core.checkpoint import Checkpoints, TrainingState
from text_pipeline._models.confounders.corpus import Groups
from text_pipeline._models.confounders.settings import ConfounderSettings
from theory_checks._common.errors import require
from theory_checks._common.log import progress_lines, say
from theory_checks._types import Ints

# From a batch's words and groups, and the share of the stage that is done.
Losses = Callable[[Tensor, Tensor, float], dict[str, Tensor]]
_LOGS = 5


def run_stage(
    name: str,
    network: nn.Module,
    losses: Losses,
    groups: Groups,
    steps: int,
    settings: ConfounderSettings,
    checkpoint: Path,
) -> TrainingState:
    """Train what is not frozen. The log has the training losses, averaged since its last entry."""
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    device, y = trained[0].device, groups.y
    optimiser = torch.optim.Adam(trained, fused=True)

    @lru_cache(maxsize=1)
    def batches(epoch: int) -> list[Ints]:
        rng = np.random.default_rng([settings.seed, steps, epoch])
        return groups.sentences.batches(settings.batch_size, rng)

    checkpoints = Checkpoints(checkpoint, network, [optimiser])
    state, per_epoch = checkpoints.state, len(batches(0))
    progress, recent = progress_lines(name), list[dict[str, float]]()
    with torch.random.fork_rng(devices=[device] * (device.type == "cuda")):
        while state.step < steps:
            torch.manual_seed(np.random.default_rng([settings.seed, state.step]).integers(2**63))
            rows, done = (
                batches(state.step // per_epoch)[state.step % per_epoch],
                state.step / steps,
            )
            batch = (
                torch.from_numpy(a).to(device) for a in (groups.sentences.matrix(rows), y[rows])
            )
            terms = losses(next(batch), next(batch), done)
            (terms["total"] * len(rows) / settings.batch_size).backward()
            norm = nn.utils.clip_grad_norm_(trained, 10.0, foreach=True)
            require(math.isfinite(norm), "training diverged; try a lower learning rate")
            factor = min((state.step + 1) / (0.03 * steps), 1) * (1 - done)
            optimiser.param_groups[0]["lr"] = settings.learning_rate * factor
            optimiser.step()
            optimiser.zero_grad()
            state.step += 1
            progress(state.step / steps)
            recent.append({key: value.item() for key, value in terms.items()})
            if state.step == steps or state.step % -(-steps // _LOGS) == 0:
                means = {key: sum(one[key] for one in recent) / len(recent) for key in terms}
                state.log.append({"step": state.step, **means})
                say(f"step {state.step:,}: " + ", ".join(f"{k} {v:.2f}" for k, v in means.items()))
                recent.clear()
            checkpoints.keep(now=state.step == steps)
    return state
