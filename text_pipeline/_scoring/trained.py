"""The judges that are trained on a corpus's labels. The paper's is a CNN (Kim, 2014), cached here.

One set of labelled sentences gives one CNN. CPUs round differently, which training magnifies to
points of accuracy in float32. So it trains in float64, draws from NumPy, whose numbers are the same
everywhere, and rounds its weights far above what is left of the difference. That was checked with
AVX2 and AVX-512 on AMD's CPUs. A corpus with no validation file is split by position, so there the
order of its rows counts.
"""

import copy
import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from text_pipeline._core.tensor_files import Tensors, damaged, read_tensors, write_tensors
from text_pipeline._core.trainer import own_generators, step_batches, train_steps
from text_pipeline._data.corpus import Domain
from text_pipeline._data.encoded import START, Encoded, Vocabulary, build_vocabulary
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.words import normalise, tokenise
from text_pipeline._scoring.statistics import short_hash
from theory_checks._common.devices import one_thread
from theory_checks._common.errors import require
from theory_checks._common.log import say
from theory_checks._types import Floats, Ints

Labelled = list[tuple[str, int]]

JUDGE_FORMAT = 1
JUDGE_REVISION = 2  # of its training
_WORDS, _DIM, _FILTERS, _WIDTHS = 15_000, 64, 64, (1, 2, 3, 4)
_EMBEDDING_BOUND, _DROPOUT, _PADDING = 0.17, 0.5, 2
_BATCH, _INFERENCE_BATCH, _EPOCHS, _MIN_STEPS, _LEARNING_RATE = 128, 512, 3, 400, 3e-3
_WEIGHT_STEP = 2.0**-10
_ADVICE = "delete it, and the judge is trained again"
_HASH_DIGITS = 12
_CPU = torch.device("cpu")

_CATEGORY_WORDS, _SMOOTHING = 20_000, 0.3


class _Network(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, _DIM)
        self.filters = nn.ModuleList(nn.Linear(width * _DIM, _FILTERS) for width in _WIDTHS)
        self.output = nn.Linear(len(_WIDTHS) * _FILTERS, 1)
        self.double()

    @torch.no_grad()
    def draw_weights(self, rng: np.random.Generator) -> None:
        inputs = [*(width * _DIM for width in _WIDTHS), self.output.in_features]
        bounds = [_EMBEDDING_BOUND, *(1 / math.sqrt(count) for count in inputs)]
        for layer, bound in zip((self.embedding, *self.filters, self.output), bounds, strict=True):
            for weights in layer.parameters():
                weights.copy_(bound * torch.from_numpy(2 * rng.random(weights.shape) - 1))

    def forward(self, sentences: Ints, dropout: np.random.Generator | None = None) -> Tensor:
        """The logit of label 1 for [n, length]."""
        framed = np.pad(sentences, ((0, 0), (_PADDING, _PADDING)), constant_values=START)
        # Filtering each distinct word once, and not each window, takes a third of the time.
        words, places = torch.from_numpy(framed).unique(return_inverse=True)
        vectors, pooled = self.embedding(words), []
        for width, bank in zip(_WIDTHS, self.filters, strict=True):
            weight, bias = bank.parameters()
            taps = zip(weight.split(_DIM, 1), places.unfold(1, width, 1).unbind(2), strict=True)
            first, *rest = (embedding(place, vectors @ tap.T) for tap, place in taps)
            pooled.append(sum(rest, first).max(dim=1).values + bias)
        found = torch.cat(pooled, dim=1).relu()
        if dropout:
            kept = dropout.random(found.shape) >= _DROPOUT
            found = found * torch.from_numpy(kept / (1 - _DROPOUT))
        return self.output(found)[:, 0]


class CnnJudge:
    """It runs on the CPU. `identity` is a hash of its weights. `read` is `domain.train()`."""

    def __init__(self, domain: Domain, cache: Path, read: Sequence[Sentence] = ()) -> None:
        train, valid = _labelled(read or domain.train()), _labelled(domain.valid())
        path = cache / f"cnn-{short_hash([JUDGE_REVISION, train, valid])}.safetensors"
        if not path.exists():
            has_both = len({label for _, label in train}) == 2
            require(has_both, f"{domain.files['train']} has one label; a judge needs both")
            say(f"training the judge for {domain.name}, once, on {len(train):,} labelled sentences")
            _train(train, valid, path)
        weights, metadata = read_tensors(path, JUDGE_FORMAT, _ADVICE)
        with damaged(path, _ADVICE), own_generators(_CPU):
            self._vocabulary = Vocabulary(json.loads(metadata["vocabulary"]))
            self._network = _Network(len(self._vocabulary))
            self._network.load_state_dict(weights)
        self.identity = f"cnn-{_weights_hash(self._network, self._vocabulary)}"

    def positive(self, sentences: Sequence[str]) -> Floats:
        """The probability that each sentence has label 1."""
        return _positive(self._network, self._vocabulary.encode(map(tokenise, sentences)))


def _labelled(sentences: Sequence[Sentence]) -> Labelled:
    """Nothing is left of the files' format, spelling or order."""
    return sorted((normalise(row.text), row.sentiment()) for row in sentences)


def _weights_hash(network: _Network, vocabulary: Vocabulary) -> str:
    digest = hashlib.sha256(json.dumps(vocabulary.words).encode())
    for _, weights in sorted(network.state_dict().items()):
        digest.update(weights.numpy().tobytes())
    return digest.hexdigest()[:_HASH_DIGITS]


@torch.no_grad()
def _positive(network: _Network, sentences: Encoded) -> Floats:
    probabilities = np.empty(len(sentences))
    for rows in sentences.batches(_INFERENCE_BATCH):
        probabilities[rows] = network(sentences.matrix(rows)).sigmoid().numpy()
    return probabilities


def _train(train: Labelled, valid: Labelled, path: Path) -> None:
    vocabulary, sentences = build_vocabulary((text.split() for text, _ in train), _WORDS)
    held_out = vocabulary.encode(text.split() for text, _ in valid)
    labels, valid_labels = (np.array([label for _, label in rows]) for rows in (train, valid))
    with own_generators(_CPU), one_thread():
        weights = _best_epoch(_Network(len(vocabulary)), sentences, labels, held_out, valid_labels)
    rounded = {
        name: (values / _WEIGHT_STEP).round().int().float() * _WEIGHT_STEP
        for name, values in weights.items()
    }
    stamp = {"format": str(JUDGE_FORMAT), "vocabulary": json.dumps(vocabulary.words)}
    write_tensors(path, rounded, stamp)


def _best_epoch(
    network: _Network, sentences: Encoded, labels: Ints, held_out: Encoded, held_out_labels: Ints
) -> Tensors:
    """Train, and give the weights of the epoch that does best on the held-out sentences."""
    per_epoch = len(sentences.batches(_BATCH))
    epochs = max(_EPOCHS, math.ceil(_MIN_STEPS / per_epoch))
    rng = np.random.default_rng(0)
    network.draw_weights(rng)
    batch_of = step_batches(lambda _: sentences.batches(_BATCH, rng))
    best_accuracy, best = -math.inf, network.state_dict()

    def loss(step: int) -> Tensor:
        rows = batch_of(step)
        logits = network(sentences.matrix(rows), rng)
        mean = binary_cross_entropy_with_logits(logits, torch.tensor(labels[rows]).double())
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


class CategoryJudge:
    """Which category a sentence is about, by naive Bayes on its words."""

    def __init__(self, sentences: Sequence[str], categories: Sequence[str]) -> None:
        from sklearn.naive_bayes import MultinomialNB  # takes a second, and is seldom needed

        self._vocabulary, encoded = build_vocabulary(map(tokenise, sentences), _CATEGORY_WORDS)
        self._model = MultinomialNB(alpha=_SMOOTHING, fit_prior=False)
        self._model.fit(encoded.counts(len(self._vocabulary)), list(categories))

    def categories(self, sentences: Sequence[str]) -> list[str]:
        if not sentences:
            return []
        counts = self._vocabulary.encode(map(tokenise, sentences)).counts(len(self._vocabulary))
        return self._model.predict(counts).tolist()
