"""The stages of training matte-edit. Each keeps its work, so the same call resumes."""

import shutil
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from identify._run_folder import DESCRIPTION, claim_folder
from text_pipeline._core.backbone import Backbone, copy_backbone
from text_pipeline._core.distributed import Team
from text_pipeline._core.run_folder import CHECKPOINT, FEATURES, MODEL
from text_pipeline._data.corpus import Domain
from text_pipeline._data.exemplars import sentiment_exemplars
from text_pipeline._models.matte_edit import storage
from text_pipeline._models.matte_edit.corpus import EditCorpus
from text_pipeline._models.matte_edit.features import read_all, read_features, reading_jobs
from text_pipeline._models.matte_edit.model import EditModel, Pool
from text_pipeline._models.matte_edit.network import EditMatte
from text_pipeline._models.matte_edit.ngrams import Lexicon, Numbered
from text_pipeline._models.matte_edit.phrases import Phrases
from text_pipeline._models.matte_edit.proofreader import train_proofreader
from text_pipeline._models.matte_edit.run import EditRun
from text_pipeline._models.matte_edit.settings import EDIT_MODEL, EditSettings
from text_pipeline._models.matte_edit.training import train_decoder, view_latents
from text_pipeline._models.matte_edit.usage import Usage
from theory_checks._common.errors import require

_CALIBRATION_GAPS = 3000
_MIN_PHRASES = 10


def train_edit(
    corpus: EditCorpus,
    domains: Sequence[Domain],
    folder: Path,
    settings: EditSettings,
    device: torch.device,
    shared_features: Path | None = None,
) -> EditRun:
    """Runs that differ only after the backbone's reading may keep it in `shared_features`."""
    backbone = _claim(corpus, folder, settings, device)
    if not (folder / MODEL).exists():
        backbone = backbone or Backbone(str(folder / storage.BACKBONE), device)
        _train(corpus, backbone, folder, shared_features or folder / FEATURES, settings)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    shutil.rmtree(folder / FEATURES, ignore_errors=True)
    run = EditRun(folder, device=device.type)
    run._add_sentiments(*sentiment_exemplars(domains))
    return run


def read_together(
    corpus: EditCorpus, folder: Path, settings: EditSettings, device: torch.device, team: Team
) -> None:
    """Share out the backbone's reading, which is most of the work, for `train_edit` to find."""
    team.claim(folder, lambda: bool(_claim(corpus, folder, settings, device)))
    if not (folder / MODEL).exists():
        backbone, phrases = Backbone(str(folder / storage.BACKBONE), device), _words(corpus)[2]
        jobs = reading_jobs(corpus, phrases, backbone, settings.views, folder / FEATURES)
        deque(read_all(jobs[team.rank :: team.size]), maxlen=0)
    team.sum(torch.zeros(1))  # waits for all


def _claim(
    corpus: EditCorpus, folder: Path, settings: EditSettings, device: torch.device
) -> Backbone | None:
    """A new run's backbone is loaded first, so that a misspelt name does not spoil the folder."""
    backbone = None if (folder / DESCRIPTION).exists() else Backbone(settings.backbone, device)
    identity = {"command": "text train", "model": EDIT_MODEL, **asdict(settings)}
    claim_folder(folder, identity | {"data": corpus.digest()}, storage.OUTPUTS)
    if not (folder / MODEL).exists():
        copy_backbone(settings.backbone, folder / storage.BACKBONE)
    return backbone


def _words(corpus: EditCorpus) -> tuple[Lexicon, Numbered, Phrases]:
    lexicon = Lexicon.of(corpus.sentences)
    phrases = Phrases(lexicon, text := lexicon.number(corpus.sentences))
    require(
        len(phrases.phrases) >= _MIN_PHRASES,
        f"{EDIT_MODEL} writes English words that recur in the corpus, and this one has too few",
    )
    return lexicon, text, phrases


def _train(
    corpus: EditCorpus, backbone: Backbone, folder: Path, kept: Path, settings: EditSettings
) -> None:
    (lexicon, text, phrases), device = _words(corpus), backbone.device
    sample = [corpus.sentences[row] for row in corpus.sample]
    features = read_features(corpus, lexicon, phrases, backbone, settings.views, kept)
    u = torch.from_numpy(corpus.u[corpus.sample])

    network = EditMatte(settings, backbone, phrases.phrases, len(corpus.domains))
    network.encoder.style.fit(features.whole.float(), u)
    network.encoder.content.fit(features.hidden[::2].float(), u[features.source][::2])
    states = features.states[:: max(1, len(features.states) // _CALIBRATION_GAPS)]
    network.decoder.start_from(backbone, states.to(device).float(), phrases.shares)
    proofreader = train_proofreader(
        sample, features, phrases, backbone, network.decoder, settings.spoilt, kept
    )
    state = train_decoder(network, features, u, settings, folder / CHECKPOINT)

    viewed, views = np.unique(features.source.numpy(), return_index=True)
    z = view_latents(network, features)[views].numpy()
    pool = Pool(lexicon.number(sample).words, u.numpy(), features.whole.numpy(), viewed, z)
    means = torch.stack([features.whole[u == one].float().mean(dim=0) for one in u.unique()])
    centres = network.encoder.style.standardised(means.to(device)).cpu().numpy()
    usage = Usage.of(lexicon, text)
    model = EditModel(backbone, network, lexicon, phrases.phrases, usage, proofreader, centres)
    training = asdict(state) | {"device": device.type, "threads": torch.get_num_threads()}
    storage.save_model(folder, model, pool, settings, corpus.domains, training)
