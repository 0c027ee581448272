"""A small network that spots a phrase which does not belong, from the backbone's states."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from text_pipeline._core.backbone import Backbone, Keys
from text_pipeline._models.matte_edit.decoder import PhraseDecoder
from text_pipeline._models.matte_edit.features import Features, Tensors, kept
from text_pipeline._models.matte_edit.phrases import Phrases, replaced
from theory_checks._common.log import progress_lines
from theory_checks._types import Floats

_PART, _BATCH, _EPOCHS, _LEAST_STEPS = 1000, 256, 3, 200


class Proofreader(nn.Sequential):
    def __init__(self, dim: int) -> None:
        super().__init__(
            nn.LayerNorm(dim), nn.Dropout(0.1), nn.Linear(dim, 128), nn.SiLU(), nn.Linear(128, 1)
        )

    @torch.no_grad()
    def flaws(self, sentences: Sequence[Tensor]) -> Floats:
        """−log p(every word belongs), from each sentence's word states."""
        nats = nn.functional.softplus(self(torch.cat(list(sentences)))[:, 0]).cpu()
        return np.array([float(part.sum()) for part in nats.split(list(map(len, sentences)))])


def train_proofreader(
    sample: Sequence[Keys],
    features: Features,
    phrases: Phrases,
    backbone: Backbone,
    guesser: PhraseDecoder,
    count: int,
    folder: Path,
) -> Proofreader:
    """On `count` sentences, each spoilt by a common phrase that only half fits its gap.

    The misfits come from an untrained `guesser`, so every run on one corpus can share them.
    """
    device, shares = backbone.device, torch.tensor(np.log(phrases.shares), dtype=torch.float32)
    views = np.random.default_rng(0).permutation(len(features.source))[:count]

    @torch.no_grad()
    def spoilt(part: int) -> Tensors:
        rng, chosen = np.random.default_rng([part, 2]), views[part * _PART :][:_PART]
        gaps = rng.integers(features.first_gap[chosen], features.first_gap[chosen + 1])
        log_p = guesser.first_guess(features.states[gaps].to(device).float()).log_softmax(1).cpu()
        chances = (0.6 * log_p + 0.5 * shares).masked_fill(log_p > np.log(0.03), -1e9)
        chances[torch.arange(len(gaps)), features.targets[gaps]] = -1e9
        misfits = (chances.numpy() + rng.gumbel(size=chances.shape)).argmax(axis=1)
        texts, labels = [], []
        for view, gap, misfit in zip(chosen, gaps, misfits, strict=True):
            keys, (start, end) = sample[int(features.source[view])], features.spans[gap].tolist()
            texts.append(replaced(keys, [(start, end)], [phrase := phrases.phrases[misfit]]))
            # The word after a misfit counts too: a missing word shows nowhere else.
            labels += [start <= at <= start + len(phrase) for at in range(len(texts[-1]) + 1)]
        return {
            "states": torch.cat(backbone.read(texts).words).half(),
            "labels": torch.tensor(labels),
        }

    progress, parts, total = progress_lines("spoiling sentences"), [], -(-len(views) // _PART)
    for part in range(total):
        parts.append(kept(folder / f"spoilt-{part:04}.safetensors", partial(spoilt, part)))
        progress((part + 1) / total)
    states, labels = (torch.cat([part[name] for part in parts]) for name in ("states", "labels"))
    return _fit(states, labels, device)


def _fit(states: Tensor, labels: Tensor, device: torch.device) -> Proofreader:
    steps, rng = max(_LEAST_STEPS, _EPOCHS * len(states) // _BATCH), np.random.default_rng(0)
    with torch.random.fork_rng(devices=[device] * (device.type == "cuda")):
        torch.manual_seed(0)
        network = Proofreader(states.shape[1]).to(device)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
        for step in range(steps):
            rows = rng.integers(len(states), size=_BATCH)
            logits = network(states[rows].to(device).float())[:, 0]
            optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                logits, labels[rows].to(logits)
            ).backward()
            optimiser.step()
    return network.eval()
