"""The judges that are public pretrained models."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.pretrained import load_pretrained, model_revision
from text_pipeline._scoring.gpt2 import gpt2_nats, prepare_gpt2
from theory_checks._common.errors import require
from theory_checks._common.log import Progress, progress_lines
from theory_checks._types import Floats, Ints

ADVICE = "give a folder that holds it, or add --no-pretrained"
_BATCH, _PIECES_A_BATCH = 64, 1024
_WINDOW = 1024  # word pieces; GPT-2's, so that a model with a longer memory gains nothing by it
_PAIRS_AT_ONCE = 2000  # whose token vectors are held together
_TINY = 1e-12
_SPACED_WORD = re.compile(r" ?[^ ]+")
_CAUSAL_TOLERANCE = 1e-4  # on logits


class Surprises(NamedTuple):
    """A sentence's word pieces, and the nats of each."""

    pieces: list[int]
    nats: Floats


class _Pretrained:
    """`identity` is the model's part of a signature."""

    def __init__(self, kind: str, name: str, device: torch.device) -> None:
        self._model, self._tokeniser = load_pretrained(kind, name, device, ADVICE)
        self._device = device
        self._positions = getattr(self._model.config, "max_position_embeddings", None) or _WINDOW
        self.identity = f"{'folder' if Path(name).is_dir() else name}@{model_revision(name)}"
        self._known: dict[Any, Any] = {}

    def _once(self, asked: Sequence[Any], work_out: Callable[[Any], Iterable[Any]]) -> list[Any]:
        """Several scores, and the copies beside every system, ask about the same sentences."""
        if new := [one for one in dict.fromkeys(asked) if one not in self._known]:
            self._known.update(zip(new, work_out(new), strict=True))
        return [self._known[one] for one in asked]

    def _pieces(self, sentences: Sequence[str], limit: int, *, marks: bool) -> list[list[int]]:
        """`marks` adds the start and end marks that the model was trained with."""
        if not sentences:
            return []
        pieces = self._tokeniser(list(sentences), add_special_tokens=marks)["input_ids"]
        for sentence, numbers in zip(sentences, pieces, strict=True):
            require(
                len(numbers) <= limit, f"'{sentence:.40}…' passes the limit of {limit} word pieces"
            )
        return pieces

    def _batches(
        self, pieces: Sequence[list[int]], progress: Progress | None = None
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Rows and their [rows, length] pieces. Sentences with no piece are in no batch."""
        by_length: dict[int, list[int]] = {}
        for row, numbers in enumerate(pieces):
            if numbers:
                by_length.setdefault(len(numbers), []).append(row)
        done = 0
        for length, group in by_length.items():
            size = min(_BATCH, 1 + _PIECES_A_BATCH // length)
            for start in range(0, len(group), size):
                rows = group[start : start + size]
                yield rows, torch.tensor([pieces[row] for row in rows], device=self._device)
                done += len(rows)
                if progress:
                    progress(done / len(pieces))

    def _marked_pieces(self, sentences: Sequence[str]) -> list[list[int]]:
        limit = min(self._positions, self._tokeniser.model_max_length)
        return self._pieces(sentences, limit, marks=True)


class PretrainedJudge(_Pretrained):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__("AutoModelForSequenceClassification", name, device)
        labels = {label.casefold(): index for index, label in self._model.config.id2label.items()}
        require(
            set(labels) == {"negative", "positive"},
            f"{name} is no sentiment judge: its labels are {', '.join(labels):.80}",
        )
        self._positive = labels["positive"]
        if self._model.config.model_type == "distilbert":  # its head reads the first piece alone
            last_attention = self._model.base_model.transformer.layer[-1].sa_layer_norm
            last_attention.register_forward_hook(lambda _module, _inputs, states: states[:, :1])

    def positive(self, sentences: Sequence[str]) -> Floats:
        """The probability that each sentence is positive."""
        return np.array(self._once(sentences, self._judge))

    def _judge(self, sentences: Sequence[str]) -> Floats:
        probabilities = np.full(len(sentences), 0.5)
        pieces = self._marked_pieces(sentences)
        for rows, inputs in self._batches(pieces, progress_lines("independent judge")):
            logits = self._model(inputs).logits
            probabilities[rows] = logits.softmax(dim=1)[:, self._positive].cpu().numpy()
        return probabilities


class Preservation(_Pretrained):
    """CTC's preservation (Deng et al., 2021): each token is matched to its nearest opposite."""

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__("AutoModel", name, device)
        if self._model.config.is_encoder_decoder:
            self._model = self._model.get_encoder()
        marks = self._tokeniser("word", return_special_tokens_mask=True)["special_tokens_mask"]
        self._marks_before, self._marks_after = marks.index(0), marks[::-1].index(0)

    def f1(self, sources: Sequence[str], outputs: Sequence[str]) -> Floats:
        pairs = list(zip(sources, outputs, strict=True))
        return np.array([f1 for f1, _ in self._once(pairs, self._compare)])

    def cosines(self, sources: Sequence[str], outputs: Sequence[str]) -> Floats:
        """Of the sentences' mean vectors."""
        pairs = list(zip(sources, outputs, strict=True))
        return np.array([cosine for _, cosine in self._once(pairs, self._compare)])

    def _compare(self, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[float, float]]:
        """0 where either is empty, or has only characters that the model drops."""
        progress, marks = progress_lines("preservation"), self._marks_before + self._marks_after
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = pairs[start : start + _PAIRS_AT_ONCE]
            texts = sorted({text for pair in part if pair[0] != pair[1] for text in pair})
            vectors = dict(zip(texts, self._vectors(texts), strict=True))
            for source, output in part:
                if source == output:  # a copy needs no model
                    yield (float(len(self._marked_pieces([source])[0]) > marks),) * 2
                    continue
                old, new = vectors[source], vectors[output]
                is_empty = not len(old) or not len(new)
                yield (0.0, 0.0) if is_empty else (_greedy_f1(old, new), _mean_cosine(old, new))
            progress((start + len(part)) / len(pairs))

    def _vectors(self, sentences: Sequence[str]) -> list[Tensor]:
        """For each sentence, its [pieces, width] unit vectors."""
        found = [torch.empty(0)] * len(sentences)
        for rows, inputs in self._batches(self._marked_pieces(sentences)):
            end = inputs.shape[1] - self._marks_after
            words = self._model(inputs).last_hidden_state[:, self._marks_before : end]
            unit = torch.nn.functional.normalize(words, dim=2).cpu()
            for row, vectors in zip(rows, unit, strict=True):
                found[row] = vectors
        return found


def _greedy_f1(source: Tensor, output: Tensor) -> float:
    cosines = (source @ output.T).clamp(min=0)
    recall, precision = cosines.amax(dim=1).mean(), cosines.amax(dim=0).mean()
    return float(2 * recall * precision / (recall + precision).clamp(min=_TINY))


def _mean_cosine(source: Tensor, output: Tensor) -> float:
    return float(torch.cosine_similarity(source.mean(dim=0), output.mean(dim=0), dim=0))


class FluencyModel(_Pretrained):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__("AutoModelForCausalLM", name, device)
        self._room = min(self._positions, _WINDOW) - 1  # beside the start token
        # A model that has no start token was trained with its end token between texts.
        start, end = self._tokeniser.bos_token_id, self._tokeniser.eos_token_id
        self._start: int = end if start is None else start
        require(
            self._start is not None,
            f"{name} has no start (BOS) or end (EOS) token from which to predict a first word; "
            "give --language-model a model that has one, such as GPT-2",
        )
        require(
            self._is_causal(),
            f"{name} sees the words that it predicts, so it has no perplexity; give "
            "--language-model a left-to-right model, such as GPT-2",
        )
        if self._model.config.model_type == "gpt2":
            prepare_gpt2(self._model)

    def surprise_alone(self, sentences: Sequence[str]) -> Floats:
        """[sentences, 2]: nats and word pieces, with each sentence read on its own."""
        read = self.surprises([" " + sentence for sentence in sentences])
        return np.array([[nats.sum(), len(pieces)] for pieces, nats in read]).reshape(-1, 2)

    def surprises(self, texts: Sequence[str]) -> list[Surprises]:
        """Of texts that are each read on their own, exactly as they are given."""
        return self._once(texts, self._read)

    def _read(self, texts: Sequence[str]) -> list[Surprises]:
        pieces = self._pieces(texts, self._room, marks=False)
        found = [Surprises([], np.zeros(0))] * len(pieces)
        for row, nats in self._nats(pieces, progress_lines("grammar")):
            found[row] = Surprises(pieces[row], nats.cpu().double().numpy())
        return found

    def _nats(self, texts: Sequence[list[int]], progress: Progress) -> Iterator[tuple[int, Tensor]]:
        """The row of each text that has pieces, and their nats."""
        started = [[self._start, *text] if text else [] for text in texts]
        if self._model.config.model_type == "gpt2":
            yield from gpt2_nats(self._model, started, progress)
            return
        for rows, text in self._batches(started, progress):
            log_p = self._logits(text[:, :-1]).log_softmax(dim=2)
            yield from zip(rows, -log_p.gather(2, text[:, 1:, None])[..., 0], strict=True)

    def piece_counts(self, texts: Sequence[str]) -> Ints:
        """Each distinct word is split once, with the space before it, as GPT-2 does in a text."""
        words = Counter(word for text in texts for word in _SPACED_WORD.findall(text))
        split = self._tokeniser(list(words), add_special_tokens=False)["input_ids"]
        pieces = np.repeat(list(chain(*split)), np.repeat([*words.values()], [*map(len, split)]))
        return np.bincount(pieces, minlength=len(self._tokeniser))

    def surprise(self, sentences: Sequence[str]) -> Floats:
        """[sentences, 2]: nats and word pieces, with the sentences read as running text.

        Each window starts afresh and holds as many whole sentences as the model can see.
        """
        pieces = self._running_pieces(sentences)
        if not any(pieces):
            return np.zeros((len(sentences), 2))
        windows: list[list[int]] = [[]]
        for numbers in pieces:
            if len(windows[-1]) + len(numbers) > self._room:
                windows.append([])
            windows[-1] += numbers
        nats = dict(self._nats(windows, progress_lines("perplexity")))
        joined = torch.cat([nats[row] for row in sorted(nats)]).cpu()
        by_sentence = joined.split(list(map(len, pieces)))
        return np.array([[float(part.sum()), len(part)] for part in by_sentence])

    def _running_pieces(self, sentences: Sequence[str]) -> list[list[int]]:
        return self._pieces([" " + sentence for sentence in sentences], self._room, marks=False)

    def _logits(self, text: Tensor) -> Tensor:
        return self._model(text, use_cache=False).logits

    def _is_causal(self) -> bool:
        """`transformers` also loads masked models, such as RoBERTa, under this class."""
        texts = self._running_pieces(["the soup was great", "we agree"])
        first, second = (
            self._logits(torch.tensor([[self._start, *text]], device=self._device))[0, 0].cpu()
            for text in texts
        )
        return torch.allclose(first, second, rtol=_CAUSAL_TOLERANCE, atol=_CAUSAL_TOLERANCE)
