"""The G-score as the paper defines it: the geometric mean of confidence and sentence BLEU."""

import numpy as np

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.score import TextScore, Values


class GeometricG(TextScore):
    columns = {"g_geometric": "G, geom."}

    def __call__(self, case: TextCase) -> Values:
        return {"g_geometric": np.sqrt(case.confidence * case.source_bleu.scores)}


SCORE = GeometricG
