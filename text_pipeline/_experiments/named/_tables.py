"""What the experiments that are tables of scores share."""

from collections.abc import Sequence

from text_pipeline._experiments.report import Report
from text_pipeline._experiments.score_plots import bar_plot, trade_off_plot
from text_pipeline._experiments.score_tables import one_score_table, score_rows, transfer_tables
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.system import System

COMPARED = ("beta-vae", "joint-train", "cpvae", "matte")
COMPARED_PRETRAINED = ("gpt2-ft", "optimus-style", "prompted", "swapper", "matte-edit")


def transfer_report(
    study: Study, systems: Sequence[System], *, title: str, published: bool
) -> Report:
    rows = score_rows(study, systems, published=published)
    figure = trade_off_plot(rows, list(study.tested))
    return Report(title, transfer_tables(study, rows), rows, figure)


def one_score_report(study: Study, systems: Sequence[System], *, title: str, key: str) -> Report:
    rows = score_rows(study, systems)
    figure = bar_plot(rows, list(study.tested), key, study.columns[key].heading)
    return Report(title, one_score_table(study, rows, key), rows, figure)
