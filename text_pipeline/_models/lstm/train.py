"""From a corpus to a finished run of an LSTM model."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from identify._run_folder import claim_folder
from text_pipeline._core import run_folder
from text_pipeline._core.distributed import ALONE, Team
from text_pipeline._data.corpus import Domain
from text_pipeline._data.exemplars import sentiment_exemplars
from text_pipeline._data.sentences import SENTIMENTS
from text_pipeline._models.lstm.corpus import TrainingCorpus, corpus_digest
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.training import train_network


def train_on(
    corpus: TrainingCorpus,
    domains: Sequence[Domain],
    folder: Path,
    settings: TextSettings,
    device: torch.device,
    team: Team = ALONE,
) -> None:
    identity = {"command": "text train", **asdict(settings), "data": corpus_digest(corpus)}
    team.claim(folder, lambda: claim_folder(folder, identity, run_folder.OUTPUTS))
    trained = None
    if not (folder / run_folder.MODEL).exists():
        trained = train_network(corpus, settings, device, folder / run_folder.CHECKPOINT, team)
    if team.rank:
        return
    if trained:
        network, state = trained
        training = asdict(state) | {"device": device.type, "threads": torch.get_num_threads()}
        run_folder.save_model(folder, network, corpus.vocabulary, corpus.domains, training)
    (folder / run_folder.CHECKPOINT).unlink(missing_ok=True)
    for name, found in zip(SENTIMENTS, sentiment_exemplars(domains), strict=True):
        path = folder / "styles" / f"{name}.json"
        if found and not path.exists():
            run_folder.write_entry(path, exemplars=found)
