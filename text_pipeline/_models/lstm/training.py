"""The training loop. A step's randomness depends on its number alone, so resuming is exact."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from text_pipeline._core.checkpoint import Checkpoints, TrainingState
from text_pipeline._core.distributed import Team
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.corpus import TrainingCorpus
from text_pipeline._models.lstm.network import TextMatte
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.validation import collapse_warnings, describe, validate
from theory_checks._common.errors import require
from theory_checks._common.log import progress_lines, say
from theory_checks._types import Ints

_SGD_RATE = 0.1
_MAX_GRADIENT_NORM = 5.0
_WARM_UP = 0.02


def train_network(
    corpus: TrainingCorpus,
    settings: TextSettings,
    device: torch.device,
    checkpoint: Path,
    team: Team,
) -> tuple[TextMatte, TrainingState]:
    sentences = corpus.train.sentences

    @lru_cache(maxsize=1)
    def batches(epoch: int) -> list[Ints]:
        return sentences.batches(settings.batch_size, np.random.default_rng([settings.seed, epoch]))

    per_epoch = len(batches(0))
    steps = min(settings.epochs * per_epoch, settings.steps or settings.epochs * per_epoch)
    network = TextMatte(settings, len(corpus.vocabulary), len(corpus.domains))
    if not checkpoint.exists():
        network.learn_word_vectors(sentences)
    optimisers = make_optimisers(network.to(device), settings)
    checkpoints = Checkpoints(checkpoint, network, optimisers)
    state = checkpoints.state
    team.copy_leader(network)
    start = f"resuming at step {state.step:,} of" if state.step else "training"
    say(f"{start} {steps:,} steps ({steps / per_epoch:.2g} epochs) on {device.type}")
    progress = progress_lines(f"training {settings.model}")
    while state.step < steps and not _has_stalled(state, settings):
        epoch, index = divmod(state.step, per_epoch)
        rows, rng = batches(epoch)[index], np.random.default_rng([settings.seed, epoch, index + 1])
        network.restart_noise(int(rng.integers(2**63)))
        batch = make_batch(sentences.matrix(rows), device, settings.span, rng)
        u = torch.from_numpy(corpus.train.u[rows])[None].to(device)
        loss = network.training_loss(batch, u, state.step, steps, team)
        # The few sentences of a rare length must not count as much as a full batch.
        (loss * len(rows) / settings.batch_size).backward()
        team.sum_gradients(network.parameters())
        _update(network, optimisers, _rate_factor(settings, state.step, steps))
        state.step += 1
        progress(state.step / steps)
        checked = state.step == steps or state.step % (settings.check_steps or per_epoch) == 0
        if checked:
            check = {"step": state.step, **team.lead(lambda: validate(network, corpus.valid))}
            state.log.append(check)
            say(f"step {state.step:,}, validation: {describe(check)}")
            for warning in collapse_warnings(check):
                say(f"warning: {warning}")
        if not team.rank:
            checkpoints.keep(now=checked)
    return network, state


def make_optimisers(network: TextMatte, settings: TextSettings) -> list[torch.optim.Optimizer]:
    by_sgd = list(network.decoder.parameters()) if settings.decoder_optimiser == "sgd" else []
    taken = set(by_sgd)
    by_adam = [parameter for parameter in network.parameters() if parameter not in taken]
    adam = torch.optim.Adam(by_adam, settings.learning_rate, fused=True)
    return [adam, torch.optim.SGD(by_sgd, _SGD_RATE)] if by_sgd else [adam]


def _update(network: TextMatte, optimisers: list[torch.optim.Optimizer], factor: float) -> None:
    norm = torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
    require(norm.isfinite(), "training diverged; try a lower learning rate in a new folder")
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = factor * optimiser.defaults["lr"]
        optimiser.step()
    network.zero_grad()


def _rate_factor(settings: TextSettings, step: int, steps: int) -> float:
    if settings.schedule == "constant":
        return 1.0
    return min(1, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


def _has_stalled(state: TrainingState, settings: TextSettings) -> bool:
    """The paper's early stop: validation reconstruction has not improved for a while."""
    losses = [check["reconstruction"] for check in state.log]
    return bool(losses) and 0 < settings.patience < len(losses) - int(np.argmin(losses))
