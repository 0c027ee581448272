"""The figures of a sweep."""

from collections.abc import Sequence
from statistics import median

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from identify.sweep._experiment import Level
from identify.sweep._results import SUMMARY_SCORES, Results, records, rivals, values
from identify.sweep._words import ASSUMPTIONS

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#E69F00", "#009E73", "#0072B2", "#CC79A7", "#56B4E9", "#D55E00")
_MARKERS = "s^oDvP<"


def levels_by_assumption(results: Results) -> dict[str, list[Level]]:
    levels = results.experiment.levels
    return {one.violate: [lvl for lvl in levels if lvl.violate == one.violate] for one in levels}


def score_figure(results: Results) -> Figure:
    """A row for each assumption: scores against the degree of violation."""
    groups = levels_by_assumption(results)
    figure = Figure(figsize=(12, 0.4 + 3 * len(groups)), layout="constrained")
    handles: dict[str, Artist] = {}
    for row, (violate, levels) in zip(
        figure.subfigures(len(groups), squeeze=False)[:, 0], groups.items(), strict=True
    ):
        row.suptitle(ASSUMPTIONS[violate], x=0.005, ha="left", fontweight="bold")
        panels = row.subplots(1, len(SUMMARY_SCORES))
        for axes, (score, title) in zip(panels, SUMMARY_SCORES.items(), strict=True):
            axes.set_title(title, fontsize=11)
            _draw_scores(axes, results, levels, score)
            drawn, labels = axes.get_legend_handles_labels()
            handles |= dict(zip(labels, drawn, strict=True))
    title = f"lines are medians, bands span {len(results.seeds)} seed(s)"
    legend = figure.legend(
        handles.values(), handles, loc="outside lower center", ncols=5, frameon=False
    )
    legend.set_title(title)
    return figure


def _draw_scores(axes: Axes, results: Results, levels: Sequence[Level], score: str) -> None:
    for index, name in enumerate(results.estimators):
        found = [values(records(results, level, name), score) for level in levels]
        low, middle, high = (
            [statistic(scores) if scores else np.nan for scores in found]
            for statistic in (min, median, max)
        )
        x = np.arange(len(levels)) + 0.04 * (index - (len(results.estimators) - 1) / 2)
        colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.vlines(x, low, high, color=colour, alpha=0.6, linewidth=1)
        axes.plot(x, middle, color=colour, marker=marker, markersize=5, label=plain(name))
    marks = [(lvl.number + 0.2, v) for lvl in levels for v in values(rivals(results, lvl), score)]
    if marks:
        axes.plot(*zip(*marks, strict=True), "kx", label="rival: same x, no greater cost")
    for level in levels:
        if all(theory["assumptions_hold"] for theory in records(results, level)):
            span = level.number - 0.4, level.number + 0.4
            axes.axvspan(*span, color="0.93", zorder=0, label="assumptions hold")
    axes.set_xticks(range(len(levels)), [f"{level.degree:g}" for level in levels])
    top = max(0.05, axes.get_ylim()[1]) if score == "reconstruction_error" else 1.03
    axes.set(xlabel="degree of violation", xlim=(-0.4, len(levels) - 0.6), ylim=(-0.03 * top, top))
    axes.spines[["top", "right"]].set_visible(False)


def support_figure(results: Results, levels: Sequence[Level]) -> Figure:
    """For the first seed: the true support beside each estimator's mean |∂x/∂ẑ|."""
    columns = 1 + len(results.estimators)
    figure = Figure(figsize=(3 * columns, 0.6 + 1.25 * len(levels)), layout="constrained")
    grid = figure.subplots(len(levels), columns, squeeze=False, sharex=True, sharey=True)
    settings = results.experiment.generator
    for panels, level in zip(grid, levels, strict=True):
        learned = [records(results, level, name)[0].get("influence") for name in results.estimators]
        for axes, matrix in zip(
            panels, [records(results, level)[0]["support"], *learned], strict=True
        ):
            if matrix is None:
                axes.text(0.5, 0.5, "no Jacobian", ha="center", transform=axes.transAxes)
                continue
            # The square root keeps weak influences visible.
            shades = np.sqrt(np.transpose(matrix))
            axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
            axes.axhline(settings.content_dim - 0.5, color="#D55E00", linewidth=1.5)
        panels[0].set_ylabel(f"degree {level.degree:g}")
    middles = (settings.content_dim - 1) / 2, settings.content_dim + (settings.style_dim - 1) / 2
    grid[0, 0].set_yticks(middles, ["c", "s"])
    for axes, title in zip(grid[0], ["true support", *results.estimators], strict=True):
        axes.set_title(plain(title), fontsize=11)
    figure.supxlabel("observed dimension", fontsize=10)
    return figure


def plain(name: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return name.replace("$", r"\$")
