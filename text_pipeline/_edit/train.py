"""The stages of training matte-edit. Each keeps its work, so the same call resumes."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from identify._run_folder import DESCRIPTION, claim_folder
from text_pipeline._data.corpus import Domain
from text_pipeline._data.exemplars import sentiment_exemplars
from text_pipeline._edit import storage
from text_pipeline._edit.backbone import Backbone, copy_backbone
from text_pipeline._edit.corpus import EditCorpus
from text_pipeline._edit.features import read_features
from text_pipeline._edit.model import EditModel, Pool
from text_pipeline._edit.network import EditMatte
from text_pipeline._edit.ngrams import Lexicon
from text_pipeline._edit.phrases import Phrases
from text_pipeline._edit.proofreader import train_proofreader
from text_pipeline._edit.run import EditRun
from text_pipeline._edit.settings import EDIT_MODEL, EditSettings
from text_pipeline._edit.training import train_decoder, view_latents
from text_pipeline._edit.usage import Usage
from text_pipeline._model.run_folder import CHECKPOINT, FEATURES, MODEL
from theory_checks._plumbing.errors import require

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
    identity = {"command": "text train", "model": EDIT_MODEL, **asdict(settings)}
    # Before the folder is claimed, so that a misspelt name does not spoil it.
    backbone = None if (folder / DESCRIPTION).exists() else Backbone(settings.backbone, device)
    claim_folder(folder, identity | {"data": corpus.digest()}, storage.OUTPUTS)
    if not (folder / MODEL).exists():
        copy_backbone(settings.backbone, folder / storage.BACKBONE)
        backbone = backbone or Backbone(str(folder / storage.BACKBONE), device)
        _train(corpus, backbone, folder, shared_features or folder / FEATURES, settings)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    shutil.rmtree(folder / FEATURES, ignore_errors=True)
    run = EditRun(folder, device=device.type)
    run._add_sentiments(*sentiment_exemplars(domains))
    return run


def _train(
    corpus: EditCorpus, backbone: Backbone, folder: Path, kept: Path, settings: EditSettings
) -> None:
    lexicon, device = Lexicon.of(corpus.sentences), backbone.device
    text = lexicon.number(corpus.sentences)
    phrases, sample = Phrases(lexicon, text), [corpus.sentences[row] for row in corpus.sample]
    require(
        len(phrases.phrases) >= _MIN_PHRASES,
        f"{EDIT_MODEL} writes English words that recur in the corpus, and this one has too few",
    )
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
