"""What a latent holds: a rule that labels tense, and a linear probe."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from text_pipeline._data.tokens import tokenise
from theory_checks._types import Floats, Ints

_MARKERS = {
    "past": {"was", "were", "had", "did"},
    "present": {"is", "are", "am", "has", "does", "do", "'m", "'re", "'s"},
}
TENSES = tuple(_MARKERS)
_FOLDS = 5


def tense_of(sentence: str) -> str | None:
    """By its auxiliary verbs; None if it has none, or has both kinds."""
    words = set(tokenise(sentence))
    found = [tense for tense, markers in _MARKERS.items() if words & markers]
    return found[0] if len(found) == 1 else None


def probe_accuracy(features: Floats, labels: Ints) -> float:
    """Of a least-squares classifier of 0 and 1, cross-validated, in percent."""
    folds = PredefinedSplit(np.random.default_rng(0).permutation(len(labels)) % _FOLDS)
    predicted = cross_val_predict(LinearRegression(), features.astype(float), labels, cv=folds)
    return 100 * float(np.mean((predicted > 0.5) == labels))
