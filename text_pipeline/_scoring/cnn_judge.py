"""The paper's judge: a CNN (Kim, 2014), trained on one domain's labels and then cached."""

import copy
import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from text_pipeline._core.tensor_files import Tensors, damaged, read_tensors, write_tensors
from text_pipeline._core.trainer import own_generators, step_batches, train_steps
from text_pipeline._data.columns import Columns
from text_pipeline._data.corpus import Domain
from text_pipeline._data.encoded import START, Encoded, Vocabulary, build_vocabulary
from text_pipeline._data.layout import shards
from text_pipeline._data.lines import check_size
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.tokens import TOKENISER_VERSION, tokenise
from theory_checks._common.devices import one_thread
from theory_checks._common.errors import require
from theory_checks._common.log import say
from theory_checks._types import Floats, Ints

JUDGE_FORMAT = 1
_WORDS, _DIM, _FILTERS, _WIDTHS = 15_000, 64, 64, (1, 2, 3, 4)
_EMBEDDING_SPREAD, _DROPOUT, _PADDING = 0.1, 0.5, 2
_BATCH, _INFERENCE_BATCH, _EPOCHS, _MIN_STEPS, _LEARNING_RATE = 128, 512, 3, 400, 3e-3
_ADVICE = "delete it, and the judge is trained again"
_HASH_DIGITS = 12
_CPU = torch.device("cpu")


class _Network(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, _DIM)
        nn.init.normal_(self.embedding.weight, std=_EMBEDDING_SPREAD)
        self.filters = nn.ModuleList(nn.Linear(width * _DIM, _FILTERS) for width in _WIDTHS)
        self.output = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(len(_WIDTHS) * _FILTERS, 1))

    def forward(self, sentences: Ints) -> Tensor:
        """The logit of label 1 for [n, length]."""
        framed = np.pad(sentences, ((0, 0), (_PADDING, _PADDING)), constant_values=START)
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
        weights, metadata = read_tensors(path, JUDGE_FORMAT, _ADVICE)
        with damaged(path, _ADVICE), own_generators(_CPU):
            self._vocabulary = Vocabulary(json.loads(metadata["vocabulary"]))
            self._network = _Network(len(self._vocabulary))
            self._network.load_state_dict(weights)
        self.identity = f"cnn-{_weights_hash(self._network, self._vocabulary)}"

    def positive(self, sentences: Sequence[str]) -> Floats:
        """The probability that each sentence has label 1."""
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
    for rows in sentences.batches(_INFERENCE_BATCH):
        probabilities[rows] = network(sentences.matrix(rows)).sigmoid().numpy()
    return probabilities


def _labels(sentences: Sequence[Sentence]) -> Ints:
    return np.array([sentence.sentiment() for sentence in sentences])


def _train(domain: Domain, path: Path) -> None:
    train, valid = domain.train(), domain.valid()
    labels, valid_labels = _labels(train), _labels(valid)
    require(0 < labels.mean() < 1, f"{domain.files['train']} has one label; a judge needs both")
    say(f"training the judge for {domain.name}, once, on {len(train):,} labelled sentences")
    vocabulary, sentences = build_vocabulary((tokenise(row.text) for row in train), _WORDS)
    held_out = vocabulary.encode(tokenise(row.text) for row in valid)
    with own_generators(_CPU), one_thread():
        torch.default_generator.manual_seed(0)
        weights = _best_epoch(_Network(len(vocabulary)), sentences, labels, held_out, valid_labels)
    stamp = {"format": str(JUDGE_FORMAT), "vocabulary": json.dumps(vocabulary.words)}
    write_tensors(path, weights, stamp)


def _best_epoch(
    network: _Network, sentences: Encoded, labels: Ints, held_out: Encoded, held_out_labels: Ints
) -> Tensors:
    """Train, and give the weights of the epoch that does best on the held-out sentences."""
    per_epoch = len(sentences.batches(_BATCH))
    epochs = max(_EPOCHS, math.ceil(_MIN_STEPS / per_epoch))
    rng = np.random.default_rng(0)
    batch_of = step_batches(lambda _: sentences.batches(_BATCH, rng))
    best_accuracy, best = -math.inf, network.state_dict()

    def loss(step: int) -> Tensor:
        rows = batch_of(step)
        logits = network.train()(sentences.matrix(rows))
        mean = binary_cross_entropy_with_logits(logits, torch.tensor(labels[rows]).float())
        return mean * len(rows) / _BATCH  # each sentence weighs the same, in a small batch too

    def decay(step: int, _: int) -> float:
        epoch, index = divmod(step, per_epoch)
        return 1 - (epoch + index / per_epoch) / epochs

    def validate() -> dict[str, float]:
        nonlocal best_accuracy, best
        accuracy = float(np.mean((_positive(network, held_out) > 0.5) == held_out_labels))
        if accuracy >= best_accuracy:  # in a tie the later epoch, whose probabilities are surer
            best_accuracy, best = accuracy, copy.deepcopy(network.state_dict())
        return {"accuracy": accuracy}

    train_steps(
        network,
        [torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)],
        loss,
        steps=epochs * per_epoch,
        label="training the judge",
        schedule=decay,
        log_every=per_epoch,
        validate=validate,
        report=None,
    )
    return best
