"""The harmonic mean of confidence and sacreBLEU's sentence BLEU."""

import numpy as np

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.score import TextScore, Values

_TINY = 1e-12


class HarmonicG(TextScore):
    columns = {"g_harmonic": "G, harm."}

    def __call__(self, case: TextCase) -> Values:
        confidence, bleu = case.confidence, case.source_bleu.scores
        return {"g_harmonic": 2 * confidence * bleu / np.maximum(confidence + bleu, _TINY)}


SCORE = HarmonicG
