"""Figure 5: whether the style variable holds tense."""

import numpy as np

from text_pipeline._data.corpus import pick
from text_pipeline._data.exemplars import EXEMPLARS
from text_pipeline._data.tokens import tokenise
from text_pipeline._experiments.report import Report, Row, escape, summary
from text_pipeline._experiments.score_plots import add_legend, panels
from text_pipeline._experiments.study import Study
from text_pipeline._models.lstm.run import decode, latents
from text_pipeline._scoring.statistics import corpus_bleu
from theory_checks._common.errors import require
from theory_checks._types import Floats, Ints

_PAPER_DOMAIN = "yelp"
_MARKERS = {
    "past": {"was", "were", "had", "did"},
    "present": {"is", "are", "am", "has", "does", "do", "'m", "'re", "'s"},
}
_EACH, _MIN_EACH, _FOLDS = 500, 20, 5
_COLUMNS = {
    "probe_s": "tense read from s, %",
    "probe_c": "from c, %",
    "made_present": "past made present, %",
    "bleu": "BLEU",
}


def tense_of(sentence: str) -> str | None:
    """By its auxiliary verbs; None if it has none, or has both kinds."""
    words = set(tokenise(sentence))
    found = [tense for tense, markers in _MARKERS.items() if words & markers]
    return found[0] if len(found) == 1 else None


def probe_accuracy(features: Floats, labels: Ints) -> float:
    """Of a least-squares classifier of 0 and 1, cross-validated, in percent."""
    design = np.column_stack([features, np.ones(len(features))])
    folds, right = np.random.default_rng(0).permutation(len(labels)) % _FOLDS, 0
    for held in (folds == fold for fold in range(_FOLDS)):
        weights = np.linalg.lstsq(design[~held], labels[~held])[0]
        right += int(np.sum((design[held] @ weights > 0.5) == labels[held]))
    return 100 * right / len(labels)


def tense_report(study: Study) -> Report:
    domain = _PAPER_DOMAIN if _PAPER_DOMAIN in study.domains else next(iter(study.domains))
    texts = [row.text for row in study.domains[domain].valid()]
    by_tense = [[text for text in texts if tense_of(text) == tense] for tense in _MARKERS]
    count = min(_EACH, *map(len, by_tense))
    require(count >= _MIN_EACH, f"{domain}'s validation set needs {_MIN_EACH} sentences a tense")
    (past, present), labels = (pick(one, count) for one in by_tense), np.arange(2).repeat(count)
    systems, rows = study.plan.systems("figure5"), list[Row]()
    figure, found = panels(systems)
    for system, axes in zip(systems, found, strict=True):
        for seed in study.plan.seed_numbers:
            run = study.lstm_run(system, seed)
            c, s, exogenous, u = latents(run, past + present, domain)
            target = exogenous[:, pick(range(count, 2 * count), EXEMPLARS)].mean(1, keepdim=True)
            z = run.network.intervene(c[:, :count], u[:, :count], study.plan.strength * target)
            outputs, style = decode(run, z, past), s[0].cpu().numpy()
            rows.append(
                {
                    "domain": domain,
                    "system": system,
                    "seed": seed,
                    "probe_s": probe_accuracy(style, labels),
                    "probe_c": probe_accuracy(c[0].cpu().numpy(), labels),
                    "made_present": 100 * sum(tense_of(o) == "present" for o in outputs) / count,
                    "bleu": corpus_bleu(outputs, past),
                }
            )
            if seed == study.plan.seed_numbers[0]:
                points = _principal_plane(style)
                for tense, part in zip(_MARKERS, np.split(points, 2), strict=True):
                    axes.scatter(part[:, 0], part[:, 1], s=6, alpha=0.5, label=tense)
        axes.set(xlabel="first principal component of s", ylabel="second")
    add_legend(figure)
    blocks = [
        f"{count} past and {count} present validation sentences of {escape(domain)}, labelled by a "
        "rule on auxiliary verbs. Tense is read by a cross-validated linear classifier, for which "
        "chance is 50%. The paper gives a UMAP plot and no numbers: it finds that MATTE's s "
        "separates the tenses, and better than CP-VAE's.",
        summary(rows, ["system"], _COLUMNS),
    ]
    return Report("Figure 5: tense in the style variable", blocks, rows, figure)


def _principal_plane(values: Floats) -> Floats:
    left, singular, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    return np.pad(left * singular, ((0, 0), (0, 1)))[:, :2]  # padded for a style-dim of 1
