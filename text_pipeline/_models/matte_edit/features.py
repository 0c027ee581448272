"""What the frozen backbone makes of the corpus. It is read once, in parts that a restart keeps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from text_pipeline._core.backbone import GAP, Backbone
from text_pipeline._core.checkpoint import write_tensors
from text_pipeline._models.matte_edit.corpus import EditCorpus
from text_pipeline._models.matte_edit.decoder import Gaps, neighbours_of
from text_pipeline._models.matte_edit.ngrams import Lexicon
from text_pipeline._models.matte_edit.phrases import Phrases, Span, draw_spans, replaced
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import progress_lines

FEATURES_FORMAT = "1"
_PART = 2000  # sentences
Tensors = dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class Features:
    """A view is a sampled sentence with spans hidden. States are in half precision."""

    whole: Tensor  # the mean state of each sampled sentence
    hidden: Tensor  # and of each view
    source: Tensor  # each view's place in the sample
    first_gap: Tensor  # of each view, and then the number of gaps
    states: Tensor  # of each gap, like the next three
    neighbours: Tensor
    spans: Tensor
    targets: Tensor

    def gaps(self, views: Tensor, z: Tensor, device: torch.device) -> Gaps:
        """A batch of views, whose latents are their rows of `z`."""
        first, counts = self.first_gap[views], self.first_gap.diff()[views]
        sentence = torch.arange(len(views)).repeat_interleave(counts)
        rows = torch.arange(len(sentence)) + (first - counts.cumsum(dim=0) + counts)[sentence]
        parts = self.states[rows].float(), self.neighbours[rows], self.targets[rows]
        return Gaps(*(part.to(device) for part in (z[views], sentence, *parts)))


def with_gaps(keys: Sequence[str], spans: Sequence[Span]) -> list[str]:
    return replaced(keys, spans, [(GAP,)] * len(spans))


def reading_jobs(
    corpus: EditCorpus, phrases: Phrases, backbone: Backbone, views: int, folder: Path
) -> list[Callable[[], Tensors]]:
    """The parts of the sample, and then those of each view. None depends on another."""
    sample = [corpus.sentences[row] for row in corpus.sample]
    parts = range(-(-len(sample) // _PART))

    def read_whole(part: int) -> Tensors:
        return {"means": backbone.read(sample[part * _PART :][:_PART])[0].half()}

    def read_view(view: int, part: int) -> Tensors:
        rng, texts, gaps = np.random.default_rng([view, part]), list[list[str]](), []
        for row in range(len(sample))[part * _PART :][:_PART]:
            if spans := draw_spans(sample[row], phrases.weights, rng):
                gaps += [(row, len(texts), *span) for span in spans]
                texts.append(with_gaps(sample[row], spans))
        means, states, _ = backbone.read(texts)
        return {"means": means.half(), "states": states.half(), "spans": torch.tensor(gaps)}

    jobs = {f"sentences-{part:04}": partial(read_whole, part) for part in parts}
    for view in range(views):
        jobs |= {f"gaps-{view}-{part:04}": partial(read_view, view, part) for part in parts}
    return [partial(kept, folder / f"{name}.safetensors", job) for name, job in jobs.items()]


def read_all(jobs: Sequence[Callable[[], Tensors]]) -> Iterator[Tensors]:
    progress = progress_lines("reading the corpus with the backbone")
    for number, job in enumerate(jobs, 1):
        yield job()
        progress(number / len(jobs))


def read_features(
    corpus: EditCorpus,
    lexicon: Lexicon,
    phrases: Phrases,
    backbone: Backbone,
    views: int,
    folder: Path,
) -> Features:
    sample = [corpus.sentences[row] for row in corpus.sample]
    read = list(read_all(reading_jobs(corpus, phrases, backbone, views, folder)))
    parts = len(read) // (1 + views)
    whole, viewed = read[:parts], read[parts:]

    by_view: dict[tuple[int, int], list[Span]] = {}
    for number, part in enumerate(viewed):
        for row, _, start, end in part["spans"].tolist():
            by_view.setdefault((number, row), []).append((start, end))
    require(len(by_view) >= 10, "too few of the corpus's words are in plain letters, or recur")
    numbers = {phrase: number for number, phrase in enumerate(phrases.phrases)}
    neighbours, targets = [], []
    for (_, row), spans in by_view.items():
        neighbours += neighbours_of(lexicon, sample[row], spans)
        targets += [numbers[tuple(sample[row][start:end])] for start, end in spans]
    return Features(
        torch.cat([part["means"] for part in whole]),
        torch.cat([part["means"] for part in viewed]),
        torch.tensor([row for _, row in by_view]),
        torch.tensor([0, *map(len, by_view.values())]).cumsum(dim=0),
        torch.cat([part["states"] for part in viewed]),
        torch.tensor(neighbours),
        torch.cat([part["spans"][:, 2:] for part in viewed]),
        torch.tensor(targets),
    )


def kept(path: Path, compute: Callable[[], Tensors]) -> Tensors:
    if not path.exists():
        write_tensors(path, compute(), {"format": FEATURES_FORMAT})
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged; delete it") from None
