"""What an experiment gives, and how it is written as Markdown, CSV and a plot."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from theory_checks._common.files import atomic_write, write_text

Row = dict[str, Any]


class Report(NamedTuple):
    title: str
    blocks: list[str]  # of Markdown
    rows: list[Row]
    figure: Figure


def write_report(report: Report, folder: Path, name: str, method: str) -> str:
    """Returns the Markdown."""
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in report.rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_cell(value) for key, value in row.items()} for row in report.rows)
    write_text(folder / f"{name}.csv", text.getvalue())
    for kind in ("png", "pdf"):
        with atomic_write(folder / f"{name}.{kind}") as file:
            report.figure.savefig(file, format=kind, dpi=120)
    blocks = [f"# {report.title}", *report.blocks, f"![{report.title}]({name}.png)", method]
    write_text(folder / f"{name}.md", markdown := "\n\n".join(blocks) + "\n")
    return markdown


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escape(text: str) -> str:
    """Sentences and domain names are the user's, and must not act as Markdown or HTML."""
    return re.sub(r"([\\`*_|<>&$]|(?<=\])[(\[])", r"\\\1", text)


def over_seeds(values: Sequence[float], decimals: int) -> str:
    spread = f" [{min(values):.{decimals}f}, {max(values):.{decimals}f}]" if values[1:] else ""
    return f"{mean(values):.{decimals}f}{spread}"


def score_cell(group: Sequence[Row], key: str, decimals: int) -> str:
    """The spread over seeds or, for one seed, over sentences."""
    if any(row.get(key) is None for row in group):
        return "-"
    cell, first = over_seeds([row[key] for row in group], decimals), group[0]
    if len(group) == 1 and f"{key}_low" in first:
        return f"{cell} ±{(first[f'{key}_high'] - first[f'{key}_low']) / 2:.{decimals}f}"
    return cell


def summary(rows: Sequence[Row], keys: Sequence[str], columns: dict[str, str]) -> str:
    """A table of `columns` (key: heading), with a line for the rows that share their `keys`."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    lines = [
        [*names, *(over_seeds([row[column] for row in group], 1) for column in columns)]
        for names, group in groups.items()
    ]
    return table([*keys, *columns.values()], lines)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return "'" + value  # a spreadsheet would run it
    return round(value, 4) if isinstance(value, float) else value
