"""The scores that need public pretrained models."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.pretrained import load_pretrained
from theory_checks._common.errors import require
from theory_checks._common.log import progress_lines
from theory_checks._types import Floats

_BATCH, _PIECES_A_BATCH = 64, 1024


def _load(kind: str, name: str, device: torch.device) -> tuple[Any, Any]:
    return load_pretrained(
        kind, name, device, "give a folder that holds it, or add --no-pretrained"
    )


def _pieces(tokeniser: Any, sentences: Sequence[str], limit: int) -> list[list[int]]:
    pieces = tokeniser(list(sentences))["input_ids"] if sentences else []
    for sentence, numbers in zip(sentences, pieces, strict=True):
        require(len(numbers) <= limit, f"'{sentence:.40}…' passes the limit of {limit} word pieces")
    return pieces


def _equal_lengths(
    pieces: Sequence[list[int]], device: torch.device, label: str
) -> Iterator[tuple[list[int], Tensor]]:
    by_length: dict[int, list[int]] = {}
    for row, numbers in enumerate(pieces):
        by_length.setdefault(len(numbers), []).append(row)
    progress, done = progress_lines(label), 0
    for length, group in by_length.items():
        size = min(_BATCH, 1 + _PIECES_A_BATCH // length)
        for start in range(0, len(group), size):
            rows = group[start : start + size]
            yield rows, torch.tensor([pieces[row] for row in rows], device=device)
            done += len(rows)
            progress(done / len(pieces))


class _Encoder:
    def __init__(self, kind: str, name: str, device: torch.device) -> None:
        self._model, self._tokeniser = _load(kind, name, device)

    def _outputs(self, sentences: Sequence[str], label: str) -> Iterator[tuple[list[int], Any]]:
        """Rows and the model's output, in batches of one length."""
        limit = min(self._model.config.max_position_embeddings, self._tokeniser.model_max_length)
        pieces = _pieces(self._tokeniser, sentences, limit)
        for rows, inputs in _equal_lengths(pieces, self._model.device, label):
            yield rows, self._model(inputs)


class PretrainedJudge(_Encoder):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__("AutoModelForSequenceClassification", name, device)
        labels = {label.casefold(): index for index, label in self._model.config.id2label.items()}
        require(
            set(labels) == {"negative", "positive"},
            f"{name} is no sentiment judge: its labels are {', '.join(labels):.80}",
        )
        self._positive = labels["positive"]

    def positive(self, sentences: Sequence[str]) -> Floats:
        probabilities = np.empty(len(sentences))
        for rows, output in self._outputs(sentences, "independent judge"):
            probabilities[rows] = output.logits.softmax(dim=1)[:, self._positive].cpu().numpy()
        return probabilities


class Preservation(_Encoder):
    """CTC's preservation (Deng et al., 2021): each token is matched to its nearest opposite."""

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__("AutoModel", name, device)
        self._last: tuple[Sequence[str], list[Tensor]] = [], []

    def f1(self, sources: Sequence[str], outputs: Sequence[str]) -> Floats:
        if self._last[0] != sources:  # one table scores many systems on the same sources
            self._last = sources, self._vectors(sources)
        scores = []
        for source, output in zip(self._last[1], self._vectors(outputs), strict=True):
            if not len(source) or not len(output):  # only characters that the model drops
                scores.append(0.0)
                continue
            cosines = (source @ output.T).clamp(min=0)
            recall, precision = cosines.amax(dim=1).mean(), cosines.amax(dim=0).mean()
            scores.append(float(2 * recall * precision / (recall + precision).clamp(min=1e-12)))
        return np.array(scores)

    def _vectors(self, sentences: Sequence[str]) -> list[Tensor]:
        found: dict[int, Tensor] = {}
        for rows, output in self._outputs(sentences, "preservation"):
            words = output.last_hidden_state[:, 1:-1]  # without the start and end marks
            found |= zip(rows, torch.nn.functional.normalize(words, dim=2).cpu(), strict=True)
        return [found[row] for row in range(len(sentences))]


class LanguageModel:
    def __init__(self, name: str, device: torch.device) -> None:
        self._model, self._tokeniser = _load("AutoModelForCausalLM", name, device)
        self._room = min(self._model.config.max_position_embeddings, 1024) - 1

    def surprise_alone(self, sentences: Sequence[str]) -> Floats:
        """[sentences, 2]: nats and word pieces, with each sentence read on its own."""
        found = _pieces(self._tokeniser, [" " + sentence for sentence in sentences], self._room)
        pieces = [[self._tokeniser.bos_token_id, *numbers] for numbers in found]
        nats = np.empty(len(pieces))
        for rows, text in _equal_lengths(pieces, self._model.device, "grammar"):
            log_p = self._model(text[:, :-1], use_cache=False).logits.log_softmax(dim=2)
            nats[rows] = -log_p.gather(2, text[:, 1:, None]).sum(dim=(1, 2)).cpu().numpy()
        return np.column_stack([nats, list(map(len, found))])

    def surprise(self, sentences: Sequence[str]) -> Floats:
        """[sentences, 2]: nats and word pieces, with the sentences read as running text.

        Each window starts afresh and holds as many whole sentences as the model can see.
        """
        pieces = _pieces(self._tokeniser, [" " + sentence for sentence in sentences], self._room)
        windows: list[list[int]] = [[]]
        for numbers in pieces:
            if len(windows[-1]) + len(numbers) > self._room:
                windows.append([])
            windows[-1] += numbers
        nats, progress = [], progress_lines("perplexity")
        for index, window in enumerate(windows):
            text = torch.tensor([self._tokeniser.bos_token_id, *window], device=self._model.device)
            logits = self._model(text[None, :-1], use_cache=False).logits[0]
            nats.append(torch.nn.functional.cross_entropy(logits, text[1:], reduction="none").cpu())
            progress((index + 1) / len(windows))
        by_sentence = torch.cat(nats).split(list(map(len, pieces)))
        return np.array([[float(part.sum()), len(part)] for part in by_sentence])
