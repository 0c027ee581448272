"""From a corpus to a finished run."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from identify._devices import choose_device
from identify._run_folder import claim_folder
from text_pipeline._data.corpus import Domain, Paths, find_domains, pick
from text_pipeline._data.sentences import SENTIMENTS
from text_pipeline._model import run_folder
from text_pipeline._model.corpus import TrainingCorpus, corpus_digest, read_corpus
from text_pipeline._model.precision import check_precision
from text_pipeline._model.run import Run
from text_pipeline._model.settings import TextSettings
from text_pipeline._model.training import train_network
from theory_checks._plumbing.command import say
from theory_checks._plumbing.errors import InputError, require

EXEMPLARS = 100


def train(
    data: Paths,
    out: str | Path,
    settings: TextSettings,
    *,
    text_column: str | None = None,
    device: str = "auto",
) -> Run:
    """Train into the folder `out`, or go on from where an earlier call stopped."""
    target, domains = choose_device(device), list(find_domains(data, text_column).values())
    require(Path(out).is_dir() or not Path(out).exists(), f"{out} is a file, not a folder")
    check_precision(settings, target)
    train_on(read_corpus(domains, settings), domains, Path(out), settings, target)
    return Run(out, device=device)


def train_on(
    corpus: TrainingCorpus,
    domains: Sequence[Domain],
    folder: Path,
    settings: TextSettings,
    device: torch.device,
) -> None:
    identity = {"command": "text train", **asdict(settings), "data": corpus_digest(corpus)}
    claim_folder(folder, identity, run_folder.OUTPUTS)
    if not (folder / run_folder.MODEL).exists():
        network, state = train_network(corpus, settings, device, folder / run_folder.CHECKPOINT)
        training = asdict(state) | {"device": device.type, "threads": torch.get_num_threads()}
        run_folder.save_model(folder, network, corpus.vocabulary, corpus.domains, training)
    (folder / run_folder.CHECKPOINT).unlink(missing_ok=True)
    _store_sentiments(folder, domains)


def _store_sentiments(folder: Path, domains: Sequence[Domain]) -> None:
    """The only use of labels: after training, to choose exemplars among validation sentences."""
    exemplars: list[dict[str, list[str]]] = [{}, {}]
    for domain in domains:
        try:
            labelled = [(row.text, row.sentiment()) for row in domain.valid() if row.label]
        except InputError as error:
            say(f"warning: {domain.name} gives no sentiment exemplars: {error}")
            continue
        for label, found in enumerate(exemplars):
            if texts := [text for text, given in labelled if given == label]:
                found[domain.name] = pick(texts, EXEMPLARS)
    for name, found in zip(SENTIMENTS, exemplars, strict=True):
        path = folder / "styles" / f"{name}.json"
        if found and not path.exists():
            run_folder.write_entry(path, exemplars=found)
