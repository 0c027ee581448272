"""A grid's files: results.csv, the figure and the self-contained report."""

from identify.sweep._grid_figure import MOST_MAPS, grid_figure
from identify.sweep._grid_results import GridResults, summary
from identify.sweep._report import is_short, save_figure, write_page
from identify.sweep._results import as_csv
from theory_checks._common.files import write_text

OUTPUTS = ("results.csv", "report.html", "scores.p[nd][gf]", "records")


def write_grid_outputs(results: GridResults) -> None:
    write_text(results.folder / "results.csv", as_csv(results.rows))
    write_page(
        results.folder,
        "grid.html",
        results=results,
        table=summary(results),
        figure=save_figure(grid_figure(results), results.folder / "scores"),
        most_maps=MOST_MAPS,
        short_training=any(is_short(cell.experiment) for cell in results.grid.cells),
    )
