"""How C_s, C_o and their controls do when the confounder is as in training, and reversed."""

from collections.abc import Sequence
from dataclasses import replace

from text_pipeline._experiments.confounded.data import ConfoundedData
from text_pipeline._experiments.confounded.task import Labelled, agreement
from text_pipeline._experiments.report import Row, escape, table
from text_pipeline._models.confounders.classifiers import Classifier, ClassifierFits
from text_pipeline._models.confounders.corpus import Groups, encode_texts, read_groups
from text_pipeline._models.confounders.settings import ConfounderSettings
from text_pipeline._models.confounders.training import word_vectors

_WORDS_SHOWN = 6


def classifier_tables(
    data: ConfoundedData, settings: ConfounderSettings
) -> tuple[list[str], list[Row]]:
    """Markdown blocks, and their rows. These fits have no randomness, and so no seed."""
    task = data.task
    header = ["classifier", f"accuracy, {task.attribute} as in training", "accuracy, reversed"]
    header += [f"words for {style}" for style in data.training.styles]
    blocks: list[str] = []
    rows: list[Row] = []
    for design in task.designs:
        group_a, group_b = data.group_files(design)
        groups, lines = read_groups(group_a, group_b, settings.vocabulary, None), []
        for name, classifier in _classifiers(groups, settings).items():
            usual = _accuracy(classifier, groups, task.tested)
            crossed = _accuracy(classifier, groups, task.crossed)
            words = [
                " ".join(word for word, _ in side[:_WORDS_SHOWN])
                for side in classifier.reliance(groups).values()
            ]
            lines.append([name, f"{usual:.1f}", f"{crossed:.1f}", *words])
            rows.append(
                {"system": name, "design": design, "accuracy": usual, "accuracy_reversed": crossed}
            )
        blocks += [f"## Classifiers: {escape(design)}", table(header, lines)]
    blocks.append(
        f"Accuracy is on the style, over {len(task.tested):,} and {len(task.crossed):,} sentences. "
        f"When it is reversed, a classifier that follows the {task.attribute} is below 50."
    )
    return blocks, rows


def _accuracy(classifier: Classifier, groups: Groups, held: Sequence[Labelled]) -> float:
    logits = classifier.logits(encode_texts(groups.vocabulary, [text for text, _ in held]))
    return float(agreement(logits > 0, [label for _, label in held]).mean())


def _classifiers(groups: Groups, settings: ConfounderSettings) -> dict[str, Classifier]:
    vectors = word_vectors(groups.vocabulary, settings.backbone).numpy()
    irm = ClassifierFits(groups, vectors, replace(settings, penalty="irm"))
    vrex = ClassifierFits(groups, vectors, replace(settings, penalty="vrex"))
    found = {"pooled ERM": irm.pooled(), "corpora weighted equally": irm.equally_weighted()}
    for name, fits in (("IRMv1", irm), ("V-REx", vrex)):
        found[f"C_s, {name}"] = style = fits.style()
        found[f"C_o, {name}"] = fits.orthogonal(style)
    return found
