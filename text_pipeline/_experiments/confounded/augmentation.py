"""What transfer is for: counterfactuals that stop a classifier from leaning on the confounder."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from sklearn.linear_model import LogisticRegression

from text_pipeline._data.corpus import pick
from text_pipeline._data.encoded import build_vocabulary
from text_pipeline._data.outputs import Transfer
from text_pipeline._data.tokens import tokenise
from text_pipeline._experiments.confounded.data import ConfoundedData
from text_pipeline._experiments.confounded.task import ConfoundedTask, Labelled, agreement
from text_pipeline._experiments.report import Report, Row, grouped, score_cell, table
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.system import System
from text_pipeline._scoring.statistics import estimate, mean_of

_TRAINING_SHARE = 4  # times --test-sentences
_WORDS = 20_000
_NONE, _CEILING = "no augmentation", "unconfounded text"
_HEADINGS = {"accuracy": "accuracy, as in training", "accuracy_reversed": "accuracy, reversed"}


def augmentation_report(study: Study, systems: Sequence[System]) -> Report:
    task = cast(ConfoundedData, study.data).task
    pooled = [row for rows in next(iter(task.designs.values())).values() for row in rows]
    originals = pick(pooled, _TRAINING_SHARE * study.plan.test_sentences)
    copies = [Transfer(text, text, 1 - label) for text, label in originals]
    rows = [{"system": _NONE, "seed": None, **_accuracies(task, originals)}]
    for system in systems:
        for seed in study.seeds(system):
            outputs = study.outputs(system, seed, task.name, other=("train", copies))
            added = [(row.output, row.target) for row in outputs if row.output != row.source]
            found = _accuracies(task, [*originals, *added])
            rows.append({"system": system.name, "seed": seed, "added": len(added), **found})
    unconfounded = pick(task.judge["train"], 2 * len(originals))
    rows.append({"system": _CEILING, "seed": None, **_accuracies(task, unconfounded)})
    lines = [
        [system, *(score_cell(group, key, 1) for key in _HEADINGS)]
        for system, group in grouped(rows, "system").items()
    ]
    blocks = [
        f"A logistic regression on words learns the style from {len(originals):,} confounded "
        "sentences, and each system's transfers of them under the other label. The last row learns "
        f"from twice as many in which the {task.attribute} says nothing of the style. It is tested "
        f"on {len(task.tested):,} and {len(task.crossed):,} {study.plan.split} sentences.",
        table(["training data", *_HEADINGS.values()], lines),
    ]
    return Report(f"Counterfactuals against the {task.attribute}", blocks, rows)


def _accuracies(task: ConfoundedTask, training: Sequence[Labelled]) -> Row:
    vocabulary, encoded = build_vocabulary((tokenise(text) for text, _ in training), _WORDS)
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit(encoded.counts(len(vocabulary)), [label for _, label in training])
    found = {}
    for key, held in zip(_HEADINGS, (task.tested, task.crossed), strict=True):
        counts = vocabulary.encode(tokenise(text) for text, _ in held).counts(len(vocabulary))
        found[key] = mean_of(agreement(model.predict(counts), np.array([y for _, y in held])))
    values, intervals = estimate(found)
    row: Row = dict(values)
    for key, (low, high) in intervals.items():
        row |= {f"{key}_low": low, f"{key}_high": high}
    return row
