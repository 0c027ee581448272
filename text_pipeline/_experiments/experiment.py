"""Each experiment's report, by name."""

import matplotlib

from text_pipeline._experiments.edit_ablation import edit_ablation_report
from text_pipeline._experiments.flipping import flipping_report
from text_pipeline._experiments.plan import PUBLISHED, SYSTEMS
from text_pipeline._experiments.report import Report, escape, write_report
from text_pipeline._experiments.score_plots import bar_plot, sparsity_plot, trade_off_plot
from text_pipeline._experiments.score_tables import one_score_table, score_rows, transfer_tables
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.tense import tense_report

_TITLES = {
    "table2": "Table 2: sentiment transfer",
    "ablation": "Tables 5 and 8: the ablation ladder",
    "table9": "Table 9: preservation by embeddings",
    "table10": "Table 10: diversity-2",
    "figure6": "Figure 6: the weight of the sparsity penalty",
}
_OTHER_REPORTS = {
    "figure4": flipping_report,
    "figure5": tense_report,
    "edit-ablation": edit_ablation_report,
}
_ONE_SCORE = {"table9": "preservation", "table10": "diversity_2"}


def run_experiment(study: Study, name: str) -> str:
    """Write NAME.md, .csv, .png and .pdf into the study's folder, and return the Markdown."""
    # Matplotlib would read a domain's name between dollar signs as a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        report = _score_report(study, name) if name in _TITLES else _OTHER_REPORTS[name](study)
        return write_report(report, study.folder, name, _method(study, name))


def _score_report(study: Study, name: str) -> Report:
    plan, domains = study.plan, list(study.copies)
    published = () if name in ("ablation", "figure6") else PUBLISHED
    rows = score_rows(study, [*published, *plan.systems(name)])
    if key := _ONE_SCORE.get(name):
        blocks, figure = [one_score_table(study, rows, key)], bar_plot(rows, domains, key)
    elif name == "figure6":
        weights = {s: plan.settings_of(s, 0).lambda_sparsity for s in plan.systems(name)}
        claim = (
            f"λ_sparsity is {', '.join(f'{w:g} for {s}' for s, w in weights.items())}. The paper "
            "gives a plot and no numbers: as the weight grows, accuracy falls and BLEU rises."
        )
        blocks, figure = (
            [claim, *transfer_tables(study, rows)],
            sparsity_plot(rows, domains, weights),
        )
    else:
        blocks, figure = transfer_tables(study, rows), trade_off_plot(rows, domains)
    return Report(_TITLES[name], blocks, rows, figure)


def _method(study: Study, name: str) -> str:
    plan = study.plan
    lstms = [system for system in plan.systems(name) if system in SYSTEMS]
    runs = [study.lstm_run(system, seed) for system in lstms for seed in plan.seed_numbers]
    steps = sorted({int(run.log[-1]["step"]) for run in runs})
    strength = 1 if name == "figure4" else plan.strength
    budgets = [f"{' or '.join(f'{n:,}' for n in steps)} training steps"] * bool(runs)
    if lstms != plan.systems(name):
        budgets += [
            f"{key.replace('_', '-')} {value}" for key, value in vars(plan.pretrained).items()
        ]
    lines = [
        f"Seed(s) {', '.join(map(str, plan.seed_numbers))}; {'; '.join(budgets)}; "
        f"strength {strength:g}. experiment.json has the other settings. Brackets "
        "span the seeds; ± is half of a 95% bootstrap interval over sentences, and says nothing "
        "about other seeds. The paper's figures come from its own data, models and judges."
    ]
    lines += [f"Warning, {run.folder.name}: {warning}." for run in runs for warning in run.warnings]
    if name in _TITLES:
        lines += [f"Signature, {d}: {study.scorer(d).signature}" for d in study.copies]
    return "\n\n".join(map(escape, lines))
