"""Fine-tuning a pretrained VAE. Its checkpoint holds what was tuned, and is also the result."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from text_pipeline._baselines.vae import PretrainedVae
from text_pipeline._core.checkpoint import Checkpoints
from theory_checks._common.log import progress_lines

_BATCH = 24
_NEW_RATE, _PRETRAINED_RATE = 5e-3, 2e-4


def train_vae(vae: PretrainedVae, corpus: Sequence[str], steps: int, seed: int, path: Path) -> None:
    new = nn.ModuleList([vae.encoder.layer, vae.decoder.from_z])
    blocks = nn.ModuleList(b for b in vae.decoder.network.h if next(b.parameters()).requires_grad)
    tuned = nn.ModuleList([new, blocks])
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.Adam(part.parameters(), rate, fused=True)
        for part, rate in ((new, _NEW_RATE), (blocks, _PRETRAINED_RATE))
    ]
    checkpoints = Checkpoints(path, tuned, optimisers)
    state = checkpoints.state
    by_length, progress = sorted(corpus, key=len), progress_lines("training")
    while state.step < steps:
        rng = np.random.default_rng([seed, state.step])
        # Of like length, which saves padding, and yet of every domain.
        rows = (rng.integers(len(corpus)) + rng.integers(len(corpus) // 5 + 1, size=_BATCH)) % len(
            corpus
        )
        vae._stack.restart([int(rng.integers(2**63))])
        batch = [by_length[row] for row in rows]
        vae.train().losses(batch, torch.zeros(1, _BATCH), jacobian_scale=0)["total"].backward()
        nn.utils.clip_grad_norm_(tuned.parameters(), 5.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * (1 - state.step / steps)
            optimiser.step()
            optimiser.zero_grad()
        state.step += 1
        progress(state.step / steps)
        checkpoints.keep(now=state.step == steps)
