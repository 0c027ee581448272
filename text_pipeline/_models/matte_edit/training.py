"""matte-edit's training loop. A step's randomness depends on its number alone."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.checkpoint import Checkpoints, TrainingState
from text_pipeline._models.matte_edit.features import Features
from text_pipeline._models.matte_edit.network import EditMatte
from text_pipeline._models.matte_edit.settings import EditSettings
from theory_checks._common.errors import require
from theory_checks._common.log import progress_lines, say

_PENALTY_INTERVAL = 8
_CHECKS, _HELD_OUT_EVERY = 5, 50


def train_decoder(
    network: EditMatte, features: Features, u: Tensor, settings: EditSettings, checkpoint: Path
) -> TrainingState:
    """Fit the decoder and the flows. `u` is the domain of each sampled sentence."""
    device, steps = network.decoder.bias.device, settings.steps
    z = view_latents(network, features)
    held_out = features.source % _HELD_OUT_EVERY == 0
    used, held = (~held_out).nonzero()[:, 0], held_out.nonzero()[:, 0]

    def losses(views: Tensor, done: float, jacobian_scale: float) -> dict[str, Tensor]:
        domains = network.seen_domains(u[features.source[views]].to(device))
        return network.losses(
            features.gaps(views, z, device), domains, done, jacobian_scale=jacobian_scale
        )

    @torch.no_grad()
    def check() -> dict[str, float]:
        network.eval().restart_noise(0)
        batches = held.split(settings.batch_size)
        found = [(len(views) / len(held), losses(views, 1, 0)) for views in batches]
        network.train()
        names = ("reconstruction", "kl_content", "kl_style")
        return {name: sum(share * terms[name].item() for share, terms in found) for name in names}

    @lru_cache(maxsize=1)
    def batches(epoch: int) -> tuple[Tensor, ...]:
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(used))
        return used[order].tensor_split(max(1, len(used) // settings.batch_size))

    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    # Clipped apart, as neither depends on the other.
    parts = [found for part in (network.decoder, network.prior) if (found := [*part.parameters()])]
    checkpoints = Checkpoints(checkpoint, network, [optimiser])
    state = checkpoints.state
    start = f"resuming at step {state.step:,} of" if state.step else "training"
    say(f"{start} {steps:,} steps on {device.type}")
    progress, per_epoch = progress_lines("training"), len(batches(0))
    with torch.random.fork_rng(devices=[device] * (device.type == "cuda")):
        while state.step < steps:
            seed = int(np.random.default_rng([settings.seed, state.step, 1]).integers(2**63))
            torch.manual_seed(seed)
            network.restart_noise(seed)
            epoch, index = divmod(state.step, per_epoch)
            done, penalised = state.step / steps, state.step % _PENALTY_INTERVAL == 0
            losses(batches(epoch)[index], done, penalised * _PENALTY_INTERVAL)["total"].backward()
            for part in parts:
                norm = torch.nn.utils.clip_grad_norm_(part, 10.0, foreach=True)
                require(math.isfinite(norm), "training diverged; try a lower learning rate")
            factor = min((state.step + 1) / (0.03 * steps), 1) * (1 - done)
            optimiser.param_groups[0]["lr"] = settings.learning_rate * factor
            optimiser.step()
            network.zero_grad()
            state.step += 1
            progress(state.step / steps)
            if state.step == steps or state.step % -(-steps // _CHECKS) == 0:
                state.log.append(last := {"step": state.step, **check()})
                say(f"step {state.step:,}, held out: {last['reconstruction']:.2f} nats a sentence")
            checkpoints.keep(now=state.step == steps)
    return state


def view_latents(network: EditMatte, features: Features) -> Tensor:
    """[views, d_c + d_s], on the CPU."""
    device = network.decoder.bias.device
    parts = zip(features.hidden.split(8192), features.source.split(8192), strict=True)
    pairs = ((hidden, features.whole[rows]) for hidden, rows in parts)
    return torch.cat(
        [network.encoder.latents(*(p.to(device).float() for p in pair)).cpu() for pair in pairs]
    )
