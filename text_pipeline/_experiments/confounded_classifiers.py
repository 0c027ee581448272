"""How C_s, C_o and their controls do when the confounder is as in training, and reversed."""

from dataclasses import replace

from text_pipeline._experiments.confounded_study import ConfoundedStudy
from text_pipeline._experiments.confounded_tasks import agreement
from text_pipeline._experiments.report import Row, escape, table
from text_pipeline._models.confounders.classifiers import Classifier, ClassifierFits
from text_pipeline._models.confounders.corpus import Groups, encode_texts
from text_pipeline._models.confounders.settings import ConfounderSettings
from text_pipeline._models.confounders.train import word_vectors

_WORDS_SHOWN = 6


def classifier_tables(study: ConfoundedStudy) -> tuple[list[str], list[Row]]:
    """Markdown blocks, and their rows. These fits have no randomness, and so no seed."""
    task, blocks, rows = study.task, list[str](), list[Row]()
    header = ["classifier", f"accuracy, {task.attribute} as in training", "accuracy, reversed"]
    for design, groups in zip(task.designs, study.groups, strict=True):
        lines = []
        for name, classifier in _classifiers(groups, study.plan.settings).items():
            usual, crossed = (
                agreement(
                    classifier.logits(encode_texts(groups.vocabulary, [t for t, _ in held])) > 0,
                    [label for _, label in held],
                ).mean()
                for held in (task.tested, task.crossed)
            )
            words = [
                " ".join(word for word, _ in side[:_WORDS_SHOWN])
                for side in classifier.reliance(groups).values()
            ]
            lines.append([name, f"{usual:.1f}", f"{crossed:.1f}", *words])
            rows.append(
                {"system": name, "design": design, "accuracy": usual, "accuracy_reversed": crossed}
            )
        blocks += [
            f"## Classifiers: {escape(design)}",
            table([*header, "words for negative", "words for positive"], lines),
        ]
    blocks.append(
        f"Accuracy is on sentiment, over {len(task.tested):,} and {len(task.crossed):,} sentences. "
        f"When it is reversed, a classifier that follows the {task.attribute} is below 50."
    )
    return blocks, rows


def _classifiers(groups: Groups, settings: ConfounderSettings) -> dict[str, Classifier]:
    vectors = word_vectors(groups.vocabulary, settings.backbone).numpy()
    irm, vrex = (
        ClassifierFits(groups, vectors, replace(settings, penalty="irm")),
        ClassifierFits(groups, vectors, replace(settings, penalty="vrex")),
    )
    found = {"pooled ERM": irm.pooled(), "corpora weighted equally": irm.equally_weighted()}
    for name, fits in (("IRMv1", irm), ("V-REx", vrex)):
        found[f"C_s, {name}"] = style = fits.style()
        found[f"C_o, {name}"] = fits.orthogonal(style)
    return found
