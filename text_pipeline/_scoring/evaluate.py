"""Score anyone's file of outputs, and give the scores as JSON, as words or by sentence."""

import gc
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from text_pipeline._data.columns import Columns, as_columns, is_standard, label_key
from text_pipeline._data.corpus import Domain, Paths, choose, find_domains
from text_pipeline._data.outputs import OUTPUT_COLUMNS, OutputTable, Transfer, read_output_table
from text_pipeline._data.words import source_key
from text_pipeline._scoring.alignment import align
from text_pipeline._scoring.score import TextScore
from text_pipeline._scoring.scorer import STRICT_NOTE, ScoreLike, Scorer, SystemScores, copies
from text_pipeline._scoring.settings import Judges
from text_pipeline._scoring.statistics import Estimate, by_sentence, paired_difference, short_hash
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import require
from theory_checks._common.files import write_cells
from theory_checks._common.log import warn

_LABELS_SHOWN = 6
_GAP = "   "
_OBJECTS_A_COLLECTION = 200_000


@dataclass(frozen=True)
class Comparison:
    """Another system's scores, and the first system's minus these, with paired intervals."""

    other: SystemScores
    difference: Mapping[str, Estimate]

    def as_json(self) -> dict[str, Any]:
        difference = {
            key: {"value": value, "interval": list(interval or ())}
            for key, (value, interval) in self.difference.items()
        }
        return self.other.as_json() | {"difference": difference}


@dataclass(eq=False, repr=False)
class Evaluation(dict[str, Any]):
    """What `evaluate` returns: the command's JSON as a dict, and the same as typed attributes.

    `result["bleu"]` is `result.system.estimates["bleu"].value`. A score that does not apply is
    None, with the reason in `result["left_out"]`.

    Attributes:
        system, copy_input: the scores of the outputs, and of the unchanged sources.
        sources: "test", "valid", "part of test", "part of valid" or "other".
        judge: the CNN judge's name, a hash of its weights.
        judge_accuracy, judge_split: the CNN judge's own accuracy in %, and where it was measured.
        signature: what made the scores. Compare only scores whose signatures are equal.
        against: with another system's outputs, its scores as `other`, and the paired `difference`.

    See `evaluate` for an example.
    """

    system: SystemScores
    copy_input: SystemScores
    domain: str
    sources: str
    judge_accuracy: float
    judge_split: str
    signature: str
    against: Comparison | None = None
    _rows: Sequence[Transfer] = ()
    judge: str = ""

    def __post_init__(self) -> None:
        self.update(
            self.system.as_json(),
            domain=self.domain,
            sources=self.sources,
            judge=self.judge,
            judge_accuracy=self.judge_accuracy,
            judge_split=self.judge_split,
            copy_input=self.copy_input.as_json(),
            signature=self.signature,
        )
        if self.against is not None:
            self["against"] = self.against.as_json()

    def per_sentence(self) -> list[dict[str, Any]]:
        """For each row of the outputs, in order: its three columns, its scores and the judge."""
        found = [dict(zip(OUTPUT_COLUMNS, row, strict=False)) for row in self._rows]
        for key, statistic in self.system.statistics.items():
            for place, value in zip(self.system.places, by_sentence(statistic), strict=True):
                found[place][key] = value if math.isfinite(value) else None
        return [row | {"judge": self.judge} for row in found]


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Python would search the libraries and the corpus for garbage many times as they load."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_seldom_collecting()
def evaluate(
    outputs: str | Path,
    *,
    data: Paths,
    domain: str,
    judges: Judges | None = None,
    text_column: str | None = None,
    device: str = "auto",
    columns: Columns | None = None,
    output_columns: Sequence[str] = OUTPUT_COLUMNS,
    scores: ScoreLike | Sequence[ScoreLike] = (),
    against: str | Path | None = None,
) -> Evaluation:
    """Score a system's outputs, beside those of copying the input.

    Args:
        outputs: a CSV, TSV, JSON or Parquet table of `source`, `output` and `target_label`,
            with at most 200,000 rows and 2,000 characters a sentence.
        data: the labelled corpus that trains the CNN judge: a folder, or a file for each domain.
        domain: the one that the sources come from.
        judges: which models judge (default: `Judges()`, which downloads about 1 GB).
        text_column: short for `Columns(text=...)`.
        device: "auto", "cpu" or "cuda", for the pretrained models.
        columns: how to read the corpus, and the names of its two labels.
        output_columns: other names for the three columns of `outputs`.
        scores: to add to the built-in ones: `TextScore` classes or instances, or "module:Name".
        against: another system's outputs for the same sources, to compare with.

    >>> import tempfile
    >>> scratch = tempfile.TemporaryDirectory()
    >>> corpus, table = Path(scratch.name, "food.csv"), Path(scratch.name, "outputs.csv")
    >>> _ = corpus.write_text("text,label\\n" + "it is bad,0\\nit is good,1\\n" * 10)
    >>> _ = table.write_text("source,output,target_label\\nthis is bad,this is good,1\\n")
    >>> offline = Judges(pretrained=False, cache=scratch.name)
    >>> result = evaluate(table, data=corpus, domain="food", judges=offline)
    >>> result["accuracy_strict"], result["copy_input"]["accuracy_strict"]
    (100.0, 0.0)
    >>> result.system.estimates["accuracy"]
    Estimate(value=100.0, interval=(100.0, 100.0))
    >>> scratch.cleanup()
    """
    judges, target = judges or Judges(), choose_device(device)
    table = read_output_table(Path(outputs), output_columns)
    domains = find_domains(data, as_columns(columns, text_column))
    name = choose("domain", domain, list(domains))
    chosen = domains[name] = _with_label_names(domains[name], table, judges)
    rows, sources = align(table.path, table.transfers(chosen.columns.labels), chosen, domains)
    others = None
    if against is not None:
        other = read_output_table(Path(against), output_columns)
        others, _ = align(other.path, other.transfers(chosen.columns.labels), chosen, domains)
        others = _in_order_of(rows, others, f"{table.path} and {other.path}")
    added = [scores] if isinstance(scores, str | TextScore | type) else scores
    scorer = Scorer(chosen, judges, target, added)
    if sources != "test":
        warn(
            f"these {len(rows):,} sources are not {name}'s whole test set, so the scores cannot be "
            "set beside published ones"
        )
    asked, system = short_hash(sorted(map(_question, rows))), scorer.measure(rows)
    return Evaluation(
        system=system,
        copy_input=scorer.measure(copies(rows)),
        domain=name,
        sources=sources,
        judge=scorer.judge.identity,
        judge_accuracy=scorer.judge_accuracy,
        judge_split=scorer.judge_split,
        signature=f"sources:{name},{sources},{len(rows)},{asked}|{scorer.signature}",
        against=None if others is None else _compared(system, scorer.measure(others)),
        _rows=rows,
    )


def _question(row: Transfer) -> tuple[str, int]:
    return source_key(row.source), row.target


def _in_order_of(
    rows: Sequence[Transfer], others: Sequence[Transfer], files: str
) -> list[Transfer]:
    """The other system's outputs, with these rows' spelling of the sources."""
    require(
        sorted(map(_question, rows)) == sorted(map(_question, others)),
        f"{files} must have the same sources and targets to be compared",
    )
    outputs = defaultdict(list)
    for row in others:
        outputs[_question(row)].append(row.output)
    return [row._replace(output=outputs[_question(row)].pop(0)) for row in rows]


def _compared(system: SystemScores, other: SystemScores) -> Comparison:
    difference = {
        key: paired_difference([statistic], [other.statistics[key]])
        for key, statistic in system.statistics.items()
        if key in other.statistics
    }
    return Comparison(other, difference)


def _with_label_names(domain: Domain, table: OutputTable, judges: Judges) -> Domain:
    """Where the corpus and the outputs spell two labels alike, their order does not matter."""
    if domain.columns.labels or all(is_standard(row.label) for row in domain.valid() if row.label):
        return domain
    rows = [*domain.train(), *domain.valid()]
    names = sorted({label_key(row.label) for row in rows if row.label})
    found = f"{domain.files['train']} has the labels {', '.join(names[:_LABELS_SHOWN]):.200}"
    require(len(names) == 2, f"{found}; a judge needs two, or another --label-column")
    require(
        table.label_values() <= set(names) and judges.labels_mean != "sentiment",
        f"{found}; say which stands for 0 and which for 1, by --labels {' '.join(names)} or "
        f"--labels {' '.join(reversed(names))}",
    )
    return replace(domain, columns=replace(domain.columns, labels=names))


def in_words(result: Evaluation) -> str:
    system = result.system
    shown = {"outputs": system.estimates, "copy the input": result.copy_input.estimates}
    if result.against is not None:
        shown["the other"] = result.against.other.estimates
        shown["outputs − the other"] = result.against.difference
    table = [("", *shown)]
    for key, (heading, decimals) in system.columns.items():
        table.append((heading, *(_cell(found.get(key), decimals) for found in shown.values())))
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    by_reason: dict[str, list[str]] = {}
    for key, reason in system.left_out.items():
        by_reason.setdefault(reason, []).append(key)
    return "\n".join(
        [
            *(_GAP.join(map(str.ljust, row, widths)).rstrip() for row in table),
            f"{system.sentences:,} sentences, {system.empty_outputs:,} empty outputs; "
            "95% bootstrap intervals in brackets",
            STRICT_NOTE,
            f"the judge {result.judge} is {result.judge_accuracy:.1f}% accurate on "
            f"{result.domain}'s {result.judge_split} set",
            *(f"left out ({', '.join(keys)}): {reason}" for reason, keys in by_reason.items()),
            f"signature: {result.signature}",
        ]
    )


def write_per_sentence(path: Path, result: Evaluation) -> None:
    rows = result.per_sentence()
    cells = [["" if value is None else str(value) for value in row.values()] for row in rows]
    write_cells(path, [list(rows[0]), *cells])


def _cell(estimate: Estimate | None, decimals: int) -> str:
    if estimate is None:
        return "-"
    value, interval = estimate
    if interval is None:
        return f"{value:.{decimals}f}"
    return f"{value:.{decimals}f} [{interval[0]:.{decimals}f}, {interval[1]:.{decimals}f}]"
