"""The classifiers of the method with confounders, as styles of the span editor."""

from collections.abc import Sequence

import numpy as np

from text_pipeline._core.run import Run
from text_pipeline._data.columns import Columns, as_columns
from text_pipeline._data.corpus import Paths
from text_pipeline._data.encoded import SPECIALS
from text_pipeline._models.confounders.classifiers import Classifier, ClassifierFits
from text_pipeline._models.confounders.corpus import Groups, read_groups
from text_pipeline._models.confounders.settings import GROUPS, ConfounderSettings
from text_pipeline._models.confounders.training import fit_guides, word_vectors
from text_pipeline._models.matte_edit import BACKBONE
from text_pipeline._models.matte_edit.model import Style
from text_pipeline._models.matte_edit.run import EditRun
from theory_checks._common.errors import InputError, require
from theory_checks._types import Floats

GUIDING_METHODS = ("full", "style-only", "erm")


def guide_editor(
    run: Run,
    group_a: Paths,
    group_b: Paths,
    settings: ConfounderSettings | None = None,
    *,
    names: Sequence[str] = GROUPS,
    columns: Columns | None = None,
) -> None:
    """Store two styles in a matte-edit run, whose edits change what C_s sees and spare C_o.

    Args:
        run: trained on these corpora, or on text like them.
        group_a: two or more files of sentences that share one style and differ in the rest.
        group_b: the same, for the other style.
        settings: of the classifiers. Their word vectors are the run's own backbone's.
        names: of the two new styles.
        columns: how to read tables. Labels in them are ignored.
    """
    if not isinstance(run, EditRun):
        raise InputError(f"{run.folder} is no matte-edit, and only that model can be guided")
    require(not isinstance(names, str) and len(set(names)) == len(names) == 2, "give two names")
    settings = settings or ConfounderSettings()
    groups = read_groups(group_a, group_b, settings.vocabulary, as_columns(columns, None))
    run.add_guided_styles(names, lambda: guided_styles(run, groups, settings))


def guided_styles(run: EditRun, groups: Groups, settings: ConfounderSettings) -> list[Style]:
    """That of each group."""
    require(
        settings.method in GUIDING_METHODS,
        f"the editor is guided by {', '.join(GUIDING_METHODS)}; not by {settings.method}",
    )
    vectors = word_vectors(groups.vocabulary, str((run.folder / BACKBONE).resolve()))
    guides = fit_guides(ClassifierFits(groups, vectors.numpy(), settings), settings)

    def by_editors_words(classifier: Classifier) -> Floats:
        weights = dict(zip(groups.vocabulary.words, classifier.weights, strict=True))
        weights |= dict.fromkeys(SPECIALS, 0.0)
        return np.array([weights.get(word, 0.0) for word in run.model.lexicon.words])

    kept = by_editors_words(guides["orthogonal"]) if "orthogonal" in guides else None
    style = run.guided_style(by_editors_words(guides["style"]), kept)
    return [style.opposite(), style]
