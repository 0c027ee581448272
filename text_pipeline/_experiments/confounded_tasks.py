"""The two experiments' data: confounded groups to train on, and unconfounded text to judge by."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from text_pipeline._data.corpus import Domain
from text_pipeline._data.sentences import SENTIMENTS, SUFFIXES, Sentence, read_sentences
from text_pipeline._scoring.category_judge import CategoryJudge
from theory_checks._common.errors import require
from theory_checks._types import Floats

Labelled = tuple[str, int]
Corpora = dict[str, list[Labelled]]  # by name; all of a corpus have one label

MARKS = (".", "!")  # the usual one, by label
_ENDING = re.compile(r"[\s.!?]*$")
_MOST_OF_A_LABEL, _MOST_FOR_THE_JUDGE, _LEAST_OF_A_LABEL = 30_000, 60_000, 200
# For each design, its corpora: their share of a label's sentences, and of usual marks.
_DESIGNS = {
    "a small corpus with the other mark": {"usual": (0.98, 1.0), "other": (0.02, 0.0)},
    "equal corpora at 100% and 80% agreement": {"always": (0.5, 1.0), "mostly": (0.5, 0.8)},
}
_HELD_OUT_SHARE = 0.05
_CATEGORY_FILE = re.compile(r"(.+)\.(neg|pos)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Task:
    """`tested` is confounded as the training groups are, and `crossed` the other way round."""

    name: str
    attribute: str  # the confounder
    designs: dict[str, Corpora]  # the first trains the transfer models; the rest only classifiers
    judge: dict[str, list[Labelled]]  # by split
    tested: list[Labelled]
    crossed: list[Labelled]
    read: Callable[[Sequence[str]], list[str]]  # each sentence's attribute
    truth: Mapping[str, str] = field(default_factory=dict)  # by sentence, if `read` can err


def punctuation_task(domain: Domain, split: str) -> Task:
    """Negative sentences end in "." and positive ones in "!", but for a few."""
    rng, train = random.Random(0), _labelled(domain.train())
    rng.shuffle(train)
    sides = [[row for row in train if row[1] == label] for label in (0, 1)]
    count = min(_MOST_OF_A_LABEL, *(len(side) * 2 // 3 for side in sides))
    require(
        count >= _LEAST_OF_A_LABEL,
        f"{domain.name} needs {_LEAST_OF_A_LABEL * 3 // 2} training sentences of each label",
    )
    designs: dict[str, Corpora] = {title: {} for title in _DESIGNS}
    for title, parts in _DESIGNS.items():
        for label, side in enumerate(sides):
            start = 0
            for name, (share, usual) in parts.items():
                rows = side[start : start + max(20, round(share * count))]
                marked = [_marked(row, rng.random() < usual) for row in rows]
                designs[title][f"{SENTIMENTS[label]}-{name}"], start = marked, start + len(rows)
    rest = min(_MOST_FOR_THE_JUDGE // 2, *(len(side) - count - 20 for side in sides))
    splits = {"train": [row for side in sides for row in side[-rest:]]}
    splits |= {"valid": _labelled(domain.valid()), "test": _labelled(domain.test())}
    require(splits["test"], f"{domain.name} has no test set")
    tested, crossed = ([_marked(row, usual) for row in splits[split]] for usual in (True, False))
    return Task(
        name="punctuation",
        attribute="mark",
        designs=designs,
        judge={s: [_marked(row, rng.random() < 0.5) for row in rows] for s, rows in splits.items()},
        tested=tested,
        crossed=crossed,
        read=lambda texts: [text.rstrip()[-1:] for text in texts],
    )


def categories_task(folder: Path, text_column: str | None, split: str) -> Task:
    """In alphabetical order, categories give in turn their negative and their positive reviews."""
    files = _category_files(folder)
    categories = sorted({category for category, _ in files})
    held: dict[str, dict[tuple[str, int], list[Labelled]]] = {"train": {}, "valid": {}, "test": {}}
    for (category, label), path in sorted(files.items()):
        rows = [(row.text, label) for row in read_sentences(path, text_column)]
        require(len(rows) >= 40, f"{path} has {len(rows)} sentence(s); this experiment needs 40")
        random.Random(0).shuffle(rows)
        size = round(_HELD_OUT_SHARE * len(rows))
        parts = rows[2 * size :], rows[size : 2 * size], rows[:size]
        for kept, part in zip(held.values(), parts, strict=True):
            kept[category, label] = part
    usual = {category: index % 2 for index, category in enumerate(categories)}
    training = [(text, c) for (c, _), rows in held["train"].items() for text, _ in rows]
    truth = {text: c for (c, _), rows in held[split].items() for text, _ in rows}
    judge = CategoryJudge(*zip(*training, strict=True))
    return Task(
        name="categories",
        attribute="category",
        designs={
            "each category in one group": {
                f"{SENTIMENTS[label]}-{category}": held["train"][category, label]
                for category, label in sorted(usual.items(), key=lambda pair: pair[1])
            }
        },
        judge={s: [row for rows in parts.values() for row in rows] for s, parts in held.items()},
        tested=[row for key in usual.items() for row in held[split][key]],
        crossed=[row for c, label in usual.items() for row in held[split][c, 1 - label]],
        read=judge.categories,
        truth=truth,
    )


def agreement(found: ArrayLike, wanted: ArrayLike) -> Floats:
    return 100.0 * (np.array(found) == np.array(wanted))


def _labelled(rows: Sequence[Sentence]) -> list[Labelled]:
    """Without their final marks."""
    return [(text, row.sentiment()) for row in rows if (text := _ENDING.sub("", row.text))]


def _marked(row: Labelled, usual: bool) -> Labelled:
    return f"{row[0]} {MARKS[row[1] if usual else 1 - row[1]]}", row[1]


def _category_files(folder: Path) -> dict[tuple[str, int], Path]:
    require(folder.is_dir(), f"{folder} is not a folder")
    files: dict[tuple[str, int], Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in SUFFIXES and (match := _CATEGORY_FILE.fullmatch(path.stem)):
            key = match[1].casefold(), int(match[2].lower() == "pos")
            require(key not in files, f"{path} and {files.get(key)} are the same corpus")
            files[key] = path
    for category, label in files:
        other = f"{category}.{('pos', 'neg')[label]}"
        require((category, 1 - label) in files, f"{folder} lacks {other}, which the judges need")
    require(
        len(files) >= 8,
        f"{folder} needs CATEGORY.neg.txt and CATEGORY.pos.txt for four categories or more",
    )
    return files
