"""From two groups of corpora to a finished run: classifiers, warm start, then the five losses."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from identify._run_folder import claim_folder
from text_pipeline._core.backbone import Backbone
from text_pipeline._core.run import Run
from text_pipeline._core.run_folder import CHECKPOINT, FEATURES, MODEL, OUTPUTS
from text_pipeline._data.corpus import Paths
from text_pipeline._data.encoded import SPECIALS, Vocabulary
from text_pipeline._models.confounders.classifiers import Classifier, ClassifierFits
from text_pipeline._models.confounders.corpus import Groups, read_groups
from text_pipeline._models.confounders.losses import transfer_losses, warm_losses
from text_pipeline._models.confounders.network import DIM, Networks
from text_pipeline._models.confounders.run import ConfounderRun, save_run
from text_pipeline._models.confounders.settings import KIND, ConfounderSettings
from text_pipeline._models.confounders.training import run_stage
from theory_checks._common.devices import choose_device, one_thread
from theory_checks._common.log import say

_WARM_START = "warm-start.safetensors"


def train_confounders(
    group_a: Paths,
    group_b: Paths,
    out: str | Path,
    settings: ConfounderSettings | None = None,
    *,
    text_column: str | None = None,
    device: str = "auto",
) -> Run:
    """Learn to move sentences between the styles `a` and `b`. The same call resumes."""
    settings, target = settings or ConfounderSettings(), choose_device(device)
    groups = read_groups(group_a, group_b, settings.vocabulary, text_column)
    return train_on_groups(groups, Path(out), settings, target)


def train_on_groups(
    groups: Groups,
    folder: Path,
    settings: ConfounderSettings,
    device: torch.device,
    shared_warm_start: Path | None = None,
) -> ConfounderRun:
    """Runs that differ only in their guides may keep the warm start in `shared_warm_start`."""
    identity = {"command": f"text {KIND}", **asdict(settings), "data": groups.digest()}
    if (folder / MODEL).exists():
        claim_folder(folder, identity, OUTPUTS)
    else:
        # Before the folder is claimed, so that a refusal leaves it free for other settings.
        vectors = word_vectors(groups.vocabulary, settings.backbone)
        guides = _guides(ClassifierFits(groups, vectors.numpy(), settings), settings)
        claim_folder(folder, identity, (*OUTPUTS, FEATURES))
        counts = np.bincount(groups.sentences.words, minlength=len(vectors)) + 1
        networks = Networks(vectors, torch.tensor(counts / counts.sum()).log(), settings.seed)
        warm_start = (shared_warm_start or folder / FEATURES) / _WARM_START
        _train(networks.to(device), guides, groups, settings, warm_start, folder)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    shutil.rmtree(folder / FEATURES, ignore_errors=True)
    return ConfounderRun(folder, device=device.type)


def word_vectors(vocabulary: Vocabulary, backbone: str) -> Tensor:
    """The backbone's vectors on their leading principal axes, at unit length."""
    found = Backbone(backbone, torch.device("cpu")).word_vectors(vocabulary.words[len(SPECIALS) :])
    with one_thread():
        left, spread, _ = torch.linalg.svd(found - found.mean(dim=0), full_matrices=False)
    vectors = torch.zeros(len(vocabulary), DIM)
    vectors[len(SPECIALS) :, : len(spread)] = (left * spread)[:, :DIM]
    return torch.nn.functional.normalize(vectors, dim=1)


def _guides(fits: ClassifierFits, settings: ConfounderSettings) -> dict[str, Classifier]:
    """By the loss that each gives."""
    if settings.method == "he":
        return {}
    say("fitting the classifiers")
    if settings.method == "erm":
        return {"style": fits.pooled()}
    style = fits.style()
    guides = {} if settings.method == "orthogonal-only" else {"style": style}
    return guides | (
        {} if settings.method == "style-only" else {"orthogonal": fits.orthogonal(style)}
    )


def _train(
    networks: Networks,
    guides: dict[str, Classifier],
    groups: Groups,
    settings: ConfounderSettings,
    warm_start: Path,
    folder: Path,
) -> None:
    def warm(words: Tensor, y: Tensor, _: float) -> dict[str, Tensor]:
        return warm_losses(networks, words, y)

    def transfer(words: Tensor, y: Tensor, done: float) -> dict[str, Tensor]:
        return transfer_losses(networks, guides, words, y, done, settings)

    begun = run_stage(
        "warm start", networks, warm, groups, settings.warm_steps, settings, warm_start
    )
    for frozen in (networks.language, networks.rewriter.embedding):
        frozen.requires_grad_(False)
    state = run_stage(
        "training M",
        networks.rewriter,
        transfer,
        groups,
        settings.steps,
        settings,
        folder / CHECKPOINT,
    )
    training = asdict(state) | {"warm_start": asdict(begun), "threads": torch.get_num_threads()}
    reliance = {name: classifier.reliance(groups) for name, classifier in guides.items()}
    save_run(folder, networks.rewriter, groups, settings, training, reliance)
