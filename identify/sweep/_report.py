"""A sweep's files: results.csv, the figures and the self-contained report."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from identify._run_folder import DESCRIPTION
from identify.estimators._settings import TrainingSettings
from identify.sweep import _words
from identify.sweep._experiment import Experiment
from identify.sweep._figures import levels_by_assumption, score_figure, support_figure
from identify.sweep._results import SUMMARY_SCORES, Results, as_csv, records, rivals, spread
from theory_checks._common.files import atomic_write, read_json, write_text

OUTPUTS = ("results.csv", "report.html", "scores.p[nd][gf]", "supports-*.p[nd][gf]", "records")
_REPORT_SCORES = SUMMARY_SCORES | {
    "support_f1": "support F1",
    "counterfactual_error": "counterfactual error",
}


def write_outputs(results: Results) -> None:
    folder, groups = results.folder, levels_by_assumption(results)
    write_text(folder / "results.csv", as_csv(results.rows))
    write_page(
        folder,
        "report.html",
        results=results,
        groups=groups,
        scores=_REPORT_SCORES,
        short_training=is_short(results.experiment),
        score_figure=save_figure(score_figure(results), folder / "scores"),
        support_figures={
            name: save_figure(support_figure(results, levels), folder / f"supports-{name}")
            for name, levels in groups.items()
        },
        words=_words,
        records=records,
        rivals=rivals,
        spread=spread,
    )


def is_short(experiment: Experiment) -> bool:
    return experiment.training.steps < TrainingSettings().steps / 2


def write_page(folder: Path, template: str, **values: Any) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    description = json.dumps(read_json(folder / DESCRIPTION), indent=1)
    page = templates.get_template(template).render(description=description, **values)
    write_text(folder / "report.html", page)


def save_figure(figure: Figure, stem: Path) -> str:
    """Write the PNG and the PDF; return the PNG as a data address."""
    for suffix in ("png", "pdf"):
        with atomic_write(stem.with_suffix(f".{suffix}")) as file:
            figure.savefig(file, format=suffix, dpi=130)
    png = stem.with_suffix(".png").read_bytes()
    return "data:image/png;base64," + base64.b64encode(png).decode()
