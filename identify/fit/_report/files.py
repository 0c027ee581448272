"""The files that explain a fit to its user."""

from collections.abc import Callable
from pathlib import Path

from identify.fit._fit import Fit
from identify.fit._report.page import Fitted, write_report
from identify.trust._support import FittedSupport
from identify.trust._verdict import fitted_support
from theory_checks._common.files import write_cells
from theory_checks._support_file import ROW_NAMES

REPORT, SUPPORT = "report.html", "support.csv"
Writers = dict[str, Callable[[Path], None]]


def report_writers(result: Fit, data: Fitted) -> Writers:
    """By file name. Without a decoder there is no support."""
    writers: Writers = {REPORT: lambda path: write_report(path, result, data)}
    if support := fitted_support(result.verdict):
        writers[SUPPORT] = lambda path: write_support(path, support, data.columns)
    return writers


def write_support(path: Path, support: FittedSupport, columns: list[str]) -> None:
    entries = support.likely.astype(int).astype(str).tolist()
    rows = [[name, *row] for name, row in zip(columns, entries, strict=True)]
    write_cells(path, [[ROW_NAMES, *support.latent_names], *rows])
