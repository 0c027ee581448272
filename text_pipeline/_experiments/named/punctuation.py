"""Sentiment transfer, where negative sentences end in "." and positive ones in "!"."""

import random
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from text_pipeline._data.columns import Columns
from text_pipeline._data.corpus import Domain, choose, find_domains
from text_pipeline._data.labels import SENTIMENTS
from text_pipeline._data.sentences import Sentence
from text_pipeline._experiments.confounded.experiment import ConfoundedExperiment
from text_pipeline._experiments.confounded.task import ConfoundedTask, Corpora, Labelled
from text_pipeline._experiments.plan import Plan
from theory_checks._common.errors import require


class _Part(NamedTuple):
    share: float  # of a label's sentences
    usual: float  # the share of them that have their label's usual mark


_MARKS = (".", "!")  # the usual one, by label
_ENDING = re.compile(r"[\s.!?]*$")
_MOST_OF_A_LABEL, _LEAST_OF_A_LABEL, _LEAST_OF_A_CORPUS = 30_000, 200, 20
_MOST_FOR_THE_JUDGE = 30_000  # of each label
_DESIGNS = {
    "a small corpus with the other mark": {"usual": _Part(0.98, 1.0), "other": _Part(0.02, 0.0)},
    "equal corpora at 100% and 80% agreement": {
        "always": _Part(0.5, 1.0),
        "mostly": _Part(0.5, 0.8),
    },
}


def punctuation_task(domain: Domain, split: str) -> ConfoundedTask:
    """Up to two thirds of each label's sentences are for the corpora, and others for the judge."""
    rng, train = random.Random(0), _unmarked(domain.train())
    rng.shuffle(train)
    sides = [[row for row in train if row[1] == label] for label in (0, 1)]
    smaller = min(map(len, sides))
    count = min(_MOST_OF_A_LABEL, smaller * 2 // 3)
    require(
        count >= _LEAST_OF_A_LABEL,
        f"{domain.name} needs {_LEAST_OF_A_LABEL * 3 // 2} training sentences of each label",
    )
    designs = {title: _corpora(sides, count, parts, rng) for title, parts in _DESIGNS.items()}
    unused = min(_MOST_FOR_THE_JUDGE, smaller - count - _LEAST_OF_A_CORPUS)
    splits = {
        "train": [row for side in sides for row in side[-unused:]],
        "valid": _unmarked(domain.valid()),
        "test": _unmarked(domain.test()),
    }
    require(splits["test"], f"{domain.name} has no test set")
    return ConfoundedTask(
        name="punctuation",
        attribute="mark",
        designs=designs,
        judge={
            name: [_marked(row, usual=rng.random() < 0.5) for row in rows]
            for name, rows in splits.items()
        },
        tested=[_marked(row, usual=True) for row in splits[split]],
        crossed=[_marked(row, usual=False) for row in splits[split]],
        read=lambda texts: [text.rstrip()[-1:] for text in texts],
    )


def _corpora(
    sides: Sequence[list[Labelled]], count: int, parts: Mapping[str, _Part], rng: random.Random
) -> Corpora:
    corpora = {}
    for label, side in enumerate(sides):
        start = 0
        for name, part in parts.items():
            end = start + max(_LEAST_OF_A_CORPUS, round(part.share * count))
            rows = [_marked(row, usual=rng.random() < part.usual) for row in side[start:end]]
            corpora[f"{SENTIMENTS[label]}-{name}"] = rows
            start = end
    return corpora


def _unmarked(rows: Sequence[Sentence]) -> list[Labelled]:
    return [(text, row.sentiment()) for row in rows if (text := _ENDING.sub("", row.text))]


def _marked(row: Labelled, *, usual: bool) -> Labelled:
    text, label = row
    return f"{text} {_MARKS[label if usual else 1 - label]}", label


def _make_task(paths: Sequence[Path], columns: Columns, plan: Plan) -> ConfoundedTask:
    domains = find_domains(paths, columns)
    return punctuation_task(domains[choose("domain", plan.domain, list(domains))], plan.split)


EXPERIMENT = ConfoundedExperiment(make_task=_make_task)
