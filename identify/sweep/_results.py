"""A finished sweep, as rows and as a summary table."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from identify.score._latents import LATENT_SCORES
from identify.sweep._experiment import Case, Experiment, Level
from identify.sweep._store import Key, Record

SCORES = (*LATENT_SCORES, "support_f1", "counterfactual_error", "reconstruction_error")
SUMMARY_SCORES = {
    "r2_content": "R² content",
    "r2_style": "R² style",
    "mcc": "MCC",
    "reconstruction_error": "reconstruction error",
}


@dataclass(frozen=True, eq=False)
class Results:
    """`rows` are those of results.csv, with None for an empty cell. `str()` is the summary."""

    experiment: Experiment
    estimators: list[str]
    seeds: list[int]
    folder: Path
    _records: dict[Key, Record] = field(repr=False)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {"violate": level.violate, "level": level.number, "degree": level.degree}
            | run_row(name, run, theory)
            for level in self.experiment.levels
            for name in self.estimators
            for run, theory in zip(records(self, level, name), records(self, level), strict=True)
        ]

    def __str__(self) -> str:
        table = [
            ["violate", "level", "assumptions", "estimator", *SUMMARY_SCORES.values(), "flags"]
        ]
        for level in self.experiment.levels:
            hold = all(theory["assumptions_hold"] for theory in records(self, level))
            place = [level.violate, str(level.number), "hold" if hold else "broken"]
            for name in self.estimators:
                runs = records(self, level, name)
                table.append(
                    [*place, name, *(spread(runs, s) for s in SUMMARY_SCORES), flags(runs)]
                )
        return aligned(table, len(self.seeds))


def aligned(table: list[list[str]], seeds: int) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
    return "\n".join([*lines, f"median [lowest, highest] over {seeds} seed(s)"])


def records(results: Results, level: Level, estimator: str | None = None) -> list[Record]:
    """An estimator's runs at one level, or else the theory records; one for each seed."""
    return [results._records[Key(Case(level.violation, s), estimator)] for s in results.seeds]


def rivals(results: Results, level: Level) -> list[Record]:
    """The rivals at one level that passed their numerical verification."""
    found = (theory["rival"] for theory in records(results, level))
    return [rival for rival in found if rival and rival["verification"]["holds"]]


def values(runs: Sequence[Record], score: str) -> list[float]:
    return [run["scores"][score] for run in runs if score in run["scores"]]


def spread(runs: Sequence[Record], score: str) -> str:
    if not (found := values(runs, score)):
        return "-"
    return f"{median(found):.3f}" + (f" [{min(found):.3f}, {max(found):.3f}]" if found[1:] else "")


def flags(runs: Sequence[Record]) -> str:
    counts = Counter(run["status"] for run in runs if run["status"] != "ok")
    return ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())


def as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def run_row(name: str, run: Record, theory: Record) -> dict[str, Any]:
    rival = theory["rival"] if theory["rival"] and theory["rival"]["verification"]["holds"] else {}
    scores = {score: run["scores"].get(score) for score in SCORES}
    scores |= {f"rival_{s}": rival.get("scores", {}).get(s) for s in ("r2_content", "r2_style")}
    return {
        "estimator": name,
        "seed": run["seed"],
        "assumptions_hold": theory["assumptions_hold"],
        "status": run["status"],
        **{score: value and round(value, 6) for score, value in scores.items()},
        "content_certified": theory["content_certificate"]["holds"],
        "style_certified": theory["style_certificate"]["holds"],
        "linear_share": round(theory["linear_share"], 6),
        "note": run["note"],
    }
