"""Figure 5: whether the style variable holds tense."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from text_pipeline._data.corpus import pick
from text_pipeline._data.exemplars import EXEMPLARS
from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.probes import TENSES, probe_accuracy, tense_of
from text_pipeline._experiments.report import Report, Row, escape, summary
from text_pipeline._experiments.score_plots import add_legend, panels
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.system import System
from text_pipeline._experiments.systems._lstm import lstm_run
from text_pipeline._models.lstm.run import decode, latents
from text_pipeline._scoring.statistics import corpus_bleu
from theory_checks._common.errors import require
from theory_checks._types import Floats

_PAPER_DOMAIN = "yelp"
_MOST_OF_A_TENSE, _LEAST_OF_A_TENSE = 500, 20
_COLUMNS = {
    "probe_s": "tense read from s, %",
    "probe_c": "from c, %",
    "made_present": "past made present, %",
    "bleu": "BLEU",
}


def tense_report(study: Study, systems: Sequence[System]) -> Report:
    domains = study.data.judged  # no test set is needed
    domain = _PAPER_DOMAIN if _PAPER_DOMAIN in domains else next(iter(domains))
    texts = [row.text for row in domains[domain].valid()]
    by_tense = [[text for text in texts if tense_of(text) == tense] for tense in TENSES]
    count = min(_MOST_OF_A_TENSE, *map(len, by_tense))
    require(
        count >= _LEAST_OF_A_TENSE,
        f"{domain}'s validation set needs {_LEAST_OF_A_TENSE} sentences a tense",
    )
    past, present = (pick(sentences, count) for sentences in by_tense)
    labels, exemplars = np.arange(2).repeat(count), pick(range(count, 2 * count), EXEMPLARS)
    rows: list[Row] = []
    figure, found = panels([system.name for system in systems])
    for system, axes in zip(systems, found, strict=True):
        for seed in study.seeds(system):
            run = lstm_run(study.fitted(system, seed))
            c, s, exogenous, u = latents(run, past + present, domain)
            target = study.plan.strength * exogenous[:, exemplars].mean(1, keepdim=True)
            outputs = decode(run, run.network.intervene(c[:, :count], u[:, :count], target), past)
            style = s[0].cpu().numpy()
            rows.append(
                {
                    "domain": domain,
                    "system": system.name,
                    "seed": seed,
                    "probe_s": probe_accuracy(style, labels),
                    "probe_c": probe_accuracy(c[0].cpu().numpy(), labels),
                    "made_present": 100 * sum(tense_of(o) == "present" for o in outputs) / count,
                    "bleu": corpus_bleu(outputs, past),
                }
            )
            if seed == study.plan.seeds[0]:
                _scatter(axes, style)
    add_legend(figure)
    blocks = [
        f"{count} past and {count} present validation sentences of {escape(domain)}, labelled by a "
        "rule on auxiliary verbs. Tense is read by a cross-validated linear classifier, for which "
        "chance is 50%. The paper gives a UMAP plot and no numbers: it finds that MATTE's s "
        "separates the tenses, and better than CP-VAE's.",
        summary(rows, "system", _COLUMNS),
    ]
    return Report("Figure 5: tense in the style variable", blocks, rows, figure)


def _scatter(axes: Axes, style: Floats) -> None:
    """`style` has the past sentences, and then as many present ones."""
    padded = np.column_stack([style, np.zeros(len(style))])  # for a style-dim of 1
    points = PCA(2, svd_solver="full").fit_transform(padded)
    for tense, part in zip(TENSES, np.split(points, 2), strict=True):
        axes.scatter(part[:, 0], part[:, 1], s=6, alpha=0.5, label=tense)
    axes.set(xlabel="first principal component of s", ylabel="second")


EXPERIMENT = TextExperiment(report=tense_report, systems=("cpvae", "matte"), takes_any_system=False)
