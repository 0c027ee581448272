"""Outputs and scores that an experiment's folder keeps, so that each is made once."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from text_pipeline._data.outputs import Transfer, read_outputs, write_outputs
from text_pipeline._scoring.scorer import Scorer, Scores
from theory_checks._common.files import read_json, write_json
from theory_checks._common.log import say

SCORES_FORMAT = 1
Transferer = Callable[[list[str], int], list[str]]  # from sources and their target label


def transferred(rows: Sequence[Transfer], transfer: Transferer) -> list[Transfer]:
    outputs = [iter(transfer([r.source for r in rows if r.target == t], t)) for t in (0, 1)]
    return [row._replace(output=next(outputs[row.target])) for row in rows]


def kept_outputs(path: Path, rows: Sequence[Transfer], transfer: Transferer) -> list[Transfer]:
    if not path.exists():
        write_outputs(path, transferred(rows, transfer))
    return read_outputs(path)


def kept_scores(folder: Path, scorer: Scorer, rows: Sequence[Transfer], label: str) -> Scores:
    # Named by all that decides them, so that stale scores are never shown.
    inputs = [SCORES_FORMAT, scorer.signature, [row[:3] for row in rows]]
    path = folder / "scores" / f"{digest(inputs)[:20]}.json"
    if not path.exists():
        say(f"scoring {len(rows):,} outputs {label}")
        write_json(path, {"format": SCORES_FORMAT, **scorer.score(rows)})
    return read_json(path)


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
