"""The files of a finished sweep or grid, all made from its records."""

from collections.abc import Mapping

from identify.sweep._records import RunRecord
from identify.sweep._report.html import write_report
from identify.sweep._report.sheets import timings, write_csv, write_superseded
from identify.sweep._results import Results, asked_scores
from identify.table._comparison import USUAL_SCORES, compare
from identify.table._runs import runs_from_rows
from identify.table._write import write_table


def write_outputs(
    results: Results, baseline: str | None, superseded: Mapping[str, RunRecord]
) -> None:
    folder, rows, timing = results.folder, results.rows, timings(results)
    write_csv(folder / "results.csv", rows)
    write_csv(folder / "timing.csv", timing)
    write_superseded(results, superseded)
    runs = runs_from_rows(rows, timing, folder.name)
    comparison = compare(runs, USUAL_SCORES | asked_scores(results), baseline)
    write_table(comparison, folder)
    write_report(results, comparison, len(superseded))
