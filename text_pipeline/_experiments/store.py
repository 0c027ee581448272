"""The outputs and scores in an experiment's folder. Each is made once, and knows what made it."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from text_pipeline._data.outputs import Transfer, read_outputs, write_outputs
from text_pipeline._scoring.scorer import Scorer, Scores
from theory_checks._common.files import read_stamped, write_json
from theory_checks._common.log import say, warn

STAMP_FORMAT = SCORES_FORMAT = 1
SUPERSEDED = "superseded"
_SCORES_NAME_LENGTH = 20
_UNSTAMPED = {"format": STAMP_FORMAT, "revision": 1, "release": "0.1.0"}


def stored_outputs(
    root: Path,
    path: Path,
    wanted: Sequence[Transfer],
    origin: Mapping[str, Any],
    make: Callable[[], list[Transfer]],
    *,
    is_version_1: bool,
) -> list[Transfer]:
    """The outputs in `path` if `origin` made them, and otherwise those that `make` gives.

    A stamp, the .json beside the file, holds its origin. Others' outputs move to `SUPERSEDED`.

    Args:
        root: the experiment's folder, which holds `path`.
        wanted: the sources and their targets.
        is_version_1: whether a file that has no stamp, as release 0.1.0 wrote none, is `origin`'s.
    """
    stamp = json.loads(json.dumps({"format": STAMP_FORMAT, **origin}))  # tuples become lists
    stamp_path = path.with_suffix(".json")
    if path.exists():
        if not stamp_path.exists():
            write_json(stamp_path, stamp if is_version_1 else _UNSTAMPED)
        if read_stamped(stamp_path, STAMP_FORMAT) == stamp:
            rows = read_outputs(path)
            if _questions(rows) == _questions(wanted):
                return rows
    rows = make()
    if path.exists():
        _set_aside(root, path)
    # The stamp goes first, so that no crash leaves new outputs that look like the first release's.
    write_json(stamp_path, stamp)
    write_outputs(path, rows)
    return read_outputs(path)


def stored_scores(root: Path, scorer: Scorer, rows: Sequence[Transfer], label: str) -> Scores:
    """The file is named by all that decides the scores, so stale ones are never found."""
    inputs = [SCORES_FORMAT, scorer.signature, [row[:3] for row in rows]]
    path = root / "scores" / f"{repr_digest(inputs)[:_SCORES_NAME_LENGTH]}.json"
    if not path.exists():
        say(f"scoring {len(rows):,} outputs {label}")
        scores = scorer.score(rows)
        write_json(path, {"format": SCORES_FORMAT, "signature": scorer.signature, **scores})
    return read_stamped(path, SCORES_FORMAT)


def repr_digest(value: object) -> str:
    """Released folders are keyed on this, so it must stay as it is."""
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _questions(rows: Sequence[Transfer]) -> list[tuple[list[str], int]]:
    return [(row.source.split(), row.target) for row in rows]


def _set_aside(root: Path, path: Path) -> None:
    places = (root / SUPERSEDED / str(number) / path.relative_to(root) for number in count(1))
    place = next(one for one in places if not one.exists())
    write_json(place.with_suffix(".json"), read_stamped(path.with_suffix(".json"), STAMP_FORMAT))
    path.rename(place)
    warn(f"{path} came from another revision, settings or sentences; it is kept as {place}")
