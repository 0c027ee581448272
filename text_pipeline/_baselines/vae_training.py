"""Fine-tuning a pretrained VAE. Its checkpoint holds what was tuned, and is also the result."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from text_pipeline._baselines.vae import PretrainedVae
from text_pipeline._core.schedules import linear_decay
from text_pipeline._core.trainer import train_steps

_BATCH = 24
_NEW_RATES, _PRETRAINED_RATE = {"by-word": 2.5e-3, "pooled": 5e-3}, 2e-4
_MAX_GRADIENT_NORM = 5.0
_LENGTH_BANDS = 5  # a batch comes from one of these, which saves padding and yet mixes the domains


def train_vae(vae: PretrainedVae, corpus: Sequence[str], steps: int, seed: int, path: Path) -> None:
    new_layers = nn.ModuleList([vae.encoder.layer, vae.decoder.from_z])
    blocks = vae.decoder.tuned_blocks()
    optimisers = [
        torch.optim.Adam(new_layers.parameters(), _NEW_RATES[vae.latent], fused=True),
        torch.optim.Adam(blocks.parameters(), _PRETRAINED_RATE, fused=True),
    ]
    by_length, band = sorted(corpus, key=len), len(corpus) // _LENGTH_BANDS + 1
    no_domains = torch.zeros(1, _BATCH, device=vae.decoder.network.device)

    def loss(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step])
        rows = rng.integers(len(corpus)) + rng.integers(band, size=_BATCH)
        vae.reseed([int(rng.integers(2**63))])
        batch = [by_length[row % len(corpus)] for row in rows]
        return vae.train().losses(batch, no_domains, jacobian_scale=0)["total"]

    train_steps(
        nn.ModuleList([new_layers, blocks]),
        optimisers,
        loss,
        steps=steps,
        label="tuning the VAE",
        schedule=linear_decay(),
        checkpoint=path,
        max_gradient_norm=_MAX_GRADIENT_NORM,
    )
