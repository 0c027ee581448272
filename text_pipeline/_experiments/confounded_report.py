"""The report of an experiment with confounders: scores, the trade-off and unpicked examples."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from text_pipeline._data.corpus import pick
from text_pipeline._data.outputs import Transfer
from text_pipeline._experiments.confounded_classifiers import classifier_tables
from text_pipeline._experiments.confounded_plan import METHODS
from text_pipeline._experiments.confounded_study import ConfoundedStudy
from text_pipeline._experiments.confounded_tasks import agreement
from text_pipeline._experiments.kept import kept_scores, transferred
from text_pipeline._experiments.plan import COPY
from text_pipeline._experiments.report import Report, Row, escape, score_cell, table, write_report
from text_pipeline._experiments.score_plots import add_legend, panels
from text_pipeline._scoring.statistics import corpus_bleu, estimate, mean_of
from theory_checks._types import Floats

_STRENGTHS = (0.1, 0.3, 1, 3, 10)
_EXAMPLES = 6


def run_confounded(study: ConfoundedStudy) -> str:
    """Write NAME.md, .csv, .png and .pdf into the study's folder, and return the Markdown."""
    plan, task = study.plan, study.task
    blocks, classifier_rows = classifier_tables(study)
    outputs = {
        (s, seed): study.outputs(s, seed) for s in plan.systems for seed in plan.seed_numbers
    }
    rows = [_scores(study, COPY, None, study.copies)]
    rows += [_scores(study, *key, found) for key, found in outputs.items()]
    curves = [row for key in outputs if key[0] in METHODS for row in _curve(study, *key)]
    blocks += [
        "## Transfer",
        f"{len(study.copies):,} {plan.split} sentences, whose {task.attribute} goes with their "
        "sentiment as in training. The CNN judge, trained on text where it does not, is "
        f"{study.scorer.judge_accuracy:.1f}% accurate.",
        _score_table(rows, task.attribute),
        *_matched(rows, curves, task.attribute),
        "## Unpicked examples",
    ]
    for index in pick(range(len(study.copies)), _EXAMPLES):
        lines = [[s, outputs[s, plan.settings.seed][index].output] for s in plan.systems]
        blocks.append(table(["input", study.copies[index].source], lines))
    method = [
        f"Seed(s) {', '.join(map(str, plan.seed_numbers))}; experiment.json has the settings. "
        "Brackets span the seeds; ± is half of a 95% bootstrap interval over sentences.",
        f"Signature: {study.scorer.signature}",
    ]
    title, figure = f"Sentiment transfer, keeping the {task.attribute}", _plot(study, rows, curves)
    report = Report(title, blocks, rows + curves + classifier_rows, figure)
    return write_report(report, study.folder, task.name, "\n\n".join(map(escape, method)))


def _kept(study: ConfoundedStudy, rows: Sequence[Transfer]) -> Floats:
    read = study.task.read
    same = agreement(read([row.output for row in rows]), read([row.source for row in rows]))
    return same * [bool(row.output) for row in rows]


def _scores(study: ConfoundedStudy, system: str, seed: int | None, rows: list[Transfer]) -> Row:
    task, scores = study.task, kept_scores(study.folder, study.scorer, rows, f"of {system}")
    found = {"kept": _kept(study, rows)}
    if task.truth:
        true = [task.truth[copy.source] for copy in study.copies]
        found["true"] = agreement(task.read([row.output for row in rows]), true)
    values, intervals = estimate({key: mean_of(one) for key, one in found.items()}, len(rows))
    if seed is not None and system in METHODS:
        crossed = transferred(study.crossed, study.transferer(system, seed))
        values["kept_reversed"] = _kept(study, crossed).mean()
    row = {"system": system, "seed": seed, **values}
    row |= {key: scores[key] for key in ("accuracy", "accuracy_independent", "bleu", "perplexity")}
    for key, (low, high) in (scores["intervals"] | intervals).items():
        row |= {f"{key}_low": low, f"{key}_high": high} if key in row else {}
    return row


def _curve(study: ConfoundedStudy, system: str, seed: int) -> list[Row]:
    points = []
    for strength in _STRENGTHS:
        rows = transferred(study.copies, study.transferer(system, seed, strength))
        outputs = [row.output for row in rows]
        flipped = agreement(study.scorer.judge.positive(outputs) > 0.5, [r.target for r in rows])
        point = {"accuracy": flipped.mean(), "kept": _kept(study, rows).mean()}
        point["bleu"] = corpus_bleu(outputs, [row.source for row in rows])
        points.append({"system": system, "seed": seed, "strength": strength, **point})
    return points


def _score_table(rows: Sequence[Row], attribute: str) -> str:
    headings = {"accuracy": "Acc", "accuracy_independent": "Acc, indep."}
    headings |= {"kept": f"{attribute} kept", "true": f"true {attribute}", "bleu": "BLEU"}
    headings |= {"perplexity": "PPL", "kept_reversed": f"{attribute} kept, if it was reversed"}
    keys = [key for key in headings if any(row.get(key) is not None for row in rows)]
    lines = [
        [system, *(score_cell(group, key, int(key != "perplexity")) for key in keys)]
        for system in dict.fromkeys(row["system"] for row in rows)
        if (group := [row for row in rows if row["system"] == system])
    ]
    return table(["system", *(headings[key] for key in keys)], lines)


def _matched(rows: Sequence[Row], curves: Sequence[Row], attribute: str) -> list[str]:
    """Each seed's gap between the full method and the ERM guide, where their accuracies meet."""
    blocks = []
    for full in (row for row in rows if row["system"] == "full"):
        curve = [row for row in curves if (row["system"], row["seed"]) == ("erm", full["seed"])]
        points = sorted((row["accuracy"], row["kept"]) for row in curve)
        if points and points[0][0] <= full["accuracy"] <= points[-1][0]:
            kept = np.interp(full["accuracy"], *np.transpose(points))
            blocks.append(
                f"Seed {full['seed']}: at accuracy {full['accuracy']:.1f}, full keeps the "
                f"{attribute} in {full['kept']:.1f}% and erm, interpolated, in {kept:.1f}%."
            )
    return blocks


def _plot(study: ConfoundedStudy, rows: Sequence[Row], curves: Sequence[Row]) -> Figure:
    labels = {"kept": f"{study.task.attribute} kept, %", "bleu": "BLEU against the source"}
    figure, found = panels(["", ""])
    figure.set_size_inches(9, 4.2)
    systems = [COPY, *study.plan.systems]
    for axes, (key, label) in zip(found, labels.items(), strict=True):
        for row in rows:
            system, colour = row["system"], f"C{systems.index(row['system'])}"
            curve = [p for p in curves if (p["system"], p["seed"]) == (system, row["seed"])]
            axes.plot([p[key] for p in curve], [p["accuracy"] for p in curve], color=colour)
            axes.scatter(row[key], row["accuracy"], color=colour, label=system, clip_on=False)
        axes.set(xlabel=label, ylabel="sentiment accuracy, %", xlim=(0, 101), ylim=(0, 100))
    add_legend(figure, f"lines: strength from {_STRENGTHS[0]} to {_STRENGTHS[-1]}")
    return figure
