"""The paper's judge: a CNN (Kim, 2014), trained on one domain's labels and then cached."""

import copy
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from text_pipeline._core.tensor_files import write_tensors
from text_pipeline._data.columns import Columns
from text_pipeline._data.corpus import Domain
from text_pipeline._data.encoded import START, Encoded, Vocabulary, build_vocabulary
from text_pipeline._data.layout import shards
from text_pipeline._data.lines import check_size
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.tokens import TOKENISER_VERSION, tokenise
from theory_checks._common.devices import one_thread
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import progress_lines, say
from theory_checks._types import Floats, Ints

JUDGE_FORMAT = 1
_WORDS, _DIM, _FILTERS, _WIDTHS = 15_000, 64, 64, (1, 2, 3, 4)
_BATCH, _EPOCHS, _MIN_STEPS = 128, 3, 400
_HASH_DIGITS = 12


class _Network(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, _DIM)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.filters = nn.ModuleList(nn.Linear(width * _DIM, _FILTERS) for width in _WIDTHS)
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(len(_WIDTHS) * _FILTERS, 1))

    def forward(self, sentences: Ints) -> Tensor:
        """The logit of "positive" for [n, length]."""
        framed = np.pad(sentences, ((0, 0), (2, 2)), constant_values=START)
        vectors = self.embedding(torch.from_numpy(framed))
        pooled = [
            bank(vectors.unfold(1, width, 1).flatten(2)).max(dim=1).values
            for width, bank in zip(_WIDTHS, self.filters, strict=True)
        ]
        return self.output(torch.cat(pooled, dim=1).relu())[:, 0]


class CnnJudge:
    """It runs on the CPU, where one corpus always gives one judge. `identity` names its weights."""

    def __init__(self, domain: Domain, cache: Path) -> None:
        path = cache / f"cnn-{_data_hash(domain)}.safetensors"
        if not path.exists():
            _train(domain, path)
        try:
            with safetensors.safe_open(path, "pt") as file:
                self._vocabulary = Vocabulary(json.loads(file.metadata()["vocabulary"]))
            self._network = _Network(len(self._vocabulary))
            self._network.load_state_dict(safetensors.torch.load_file(path))
        except (safetensors.SafetensorError, KeyError, TypeError, RuntimeError):
            raise InputError(f"the cached judge {path} is damaged; delete it") from None
        self.identity = f"cnn-{_weights_hash(self._network, self._vocabulary)}"

    def positive(self, sentences: Sequence[str]) -> Floats:
        """The probability that each sentence is positive."""
        return _positive(self._network, self._vocabulary.encode(map(tokenise, sentences)))


def _data_hash(domain: Domain) -> str:
    """Of the files and of how they are read, which names the judge in the cache."""
    columns = domain.columns
    reading: list[object] = [JUDGE_FORMAT, TOKENISER_VERSION, columns.text]
    if columns != Columns(text=columns.text):  # otherwise the name is that of format 1
        reading += [columns.label, columns.labels, columns.header_line, columns.names]
    digest = hashlib.sha256(repr(reading).encode())
    for _, first in sorted(domain.files.items()):
        for path in shards(first):
            check_size(path, path.stat().st_size)
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_HASH_DIGITS]


def _weights_hash(network: _Network, vocabulary: Vocabulary) -> str:
    """One corpus can give other weights on other hardware, or under another PyTorch."""
    digest = hashlib.sha256(json.dumps(vocabulary.words).encode())
    for _, weights in sorted(network.state_dict().items()):
        digest.update(weights.numpy().tobytes())
    return digest.hexdigest()[:_HASH_DIGITS]


@torch.no_grad()
def _positive(network: _Network, sentences: Encoded) -> Floats:
    network.eval()
    probabilities = np.empty(len(sentences))
    for rows in sentences.batches(4 * _BATCH):
        probabilities[rows] = network(sentences.matrix(rows)).sigmoid().numpy()
    return probabilities


def _labels(sentences: Sequence[Sentence]) -> Ints:
    return np.array([sentence.sentiment() for sentence in sentences])


def _train(domain: Domain, path: Path) -> None:
    """Keep the epoch that does best on the validation set."""
    train, valid = domain.train(), domain.valid()
    labels, valid_labels = _labels(train), _labels(valid)
    require(0 < labels.mean() < 1, f"{domain.files['train']} has one label; a judge needs both")
    say(f"training the judge for {domain.name}, once, on {len(train):,} labelled sentences")
    vocabulary, sentences = build_vocabulary((tokenise(row.text) for row in train), _WORDS)
    held_out = vocabulary.encode(tokenise(row.text) for row in valid)
    epochs = max(_EPOCHS, -(-_MIN_STEPS // len(sentences.batches(_BATCH))))
    rng, progress = np.random.default_rng(0), progress_lines("training the judge")
    with torch.random.fork_rng(devices=[]), one_thread():
        torch.default_generator.manual_seed(0)
        network = _Network(len(vocabulary))
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        best_accuracy, best = -1.0, network.state_dict()
        for epoch in range(epochs):
            network.train()
            batches = sentences.batches(_BATCH, rng)
            for index, rows in enumerate(batches):
                done = (epoch + index / len(batches)) / epochs
                optimiser.param_groups[0]["lr"] = 3e-3 * (1 - done)
                loss = nn.functional.binary_cross_entropy_with_logits(
                    network(sentences.matrix(rows)), torch.tensor(labels[rows]).float()
                )
                optimiser.zero_grad()
                (loss * len(rows) / _BATCH).backward()
                optimiser.step()
                progress(done)
            accuracy = ((_positive(network, held_out) > 0.5) == valid_labels).mean()
            if accuracy >= best_accuracy:  # in a tie the later epoch, whose probabilities are surer
                best_accuracy, best = accuracy, copy.deepcopy(network.state_dict())
    stamp = {"format": str(JUDGE_FORMAT), "vocabulary": json.dumps(vocabulary.words)}
    write_tensors(path, best, stamp)
