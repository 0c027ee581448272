"""What an experiment gives, and how it is written as Markdown, CSV and a plot."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from theory_checks._common.cells import FORMULA_SIGNS
from theory_checks._common.files import atomic_write, write_text

Row = dict[str, Any]  # a line of the CSV file

_DOTS_AN_INCH, _CSV_DECIMALS = 120, 4


class Report(NamedTuple):
    """What a `TextExperiment` gives. A note on seeds, revisions and signatures is added to it.

    Attributes:
        title: of NAME.md.
        blocks: its paragraphs and tables, as Markdown.
        rows: of NAME.csv, as dicts.
        figure: for NAME.png and NAME.pdf.
        strength: of its transfers, if that is not the one that was asked for.
    """

    title: str
    blocks: list[str]
    rows: list[Row]
    figure: Figure | None = None
    strength: float | None = None


def write_report(report: Report, folder: Path, name: str, method: str) -> str:
    """Returns the Markdown."""
    write_text(folder / f"{name}.csv", _as_csv(report.rows))
    blocks = [f"# {report.title}", *report.blocks]
    if report.figure is not None:
        for kind in ("png", "pdf"):
            with atomic_write(folder / f"{name}.{kind}") as file:
                report.figure.savefig(file, format=kind, dpi=_DOTS_AN_INCH)
        blocks.append(f"![{report.title}]({name}.png)")
    markdown = "\n\n".join([*blocks, method]) + "\n"
    write_text(folder / f"{name}.md", markdown)
    return markdown


def grouped(rows: Sequence[Row], key: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escape(text: str) -> str:
    """Sentences and domain names are the user's, and must not act as Markdown or HTML."""
    return re.sub(r"([\\`*_|<>&$]|(?<=\])[(\[])", r"\\\1", text)


def over_seeds(values: Sequence[float], decimals: int) -> str:
    cell = f"{mean(values):.{decimals}f}"
    if len(values) > 1:
        cell += f" [{min(values):.{decimals}f}, {max(values):.{decimals}f}]"
    return cell


def score_cell(group: Sequence[Row], key: str, decimals: int) -> str:
    """The spread over seeds or, for one seed, over sentences."""
    if any(row.get(key) is None for row in group):
        return "-"
    cell, first = over_seeds([row[key] for row in group], decimals), group[0]
    if len(group) == 1 and f"{key}_low" in first:
        return f"{cell} ±{(first[f'{key}_high'] - first[f'{key}_low']) / 2:.{decimals}f}"
    return cell


def summary(
    rows: Sequence[Row],
    key: str,
    columns: Mapping[str, str],
    decimals: Mapping[str, int] | None = None,
) -> str:
    """A table of `columns` (key: heading), with a line for the rows that share their `key`."""
    decimals = decimals or {}
    lines = [
        [name, *(score_cell(group, column, decimals.get(column, 1)) for column in columns)]
        for name, group in grouped(rows, key).items()
    ]
    return table([key, *columns.values()], lines)


def _as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(FORMULA_SIGNS):
        return "'" + value  # a spreadsheet would run it
    return round(value, _CSV_DECIMALS) if isinstance(value, float) else value
