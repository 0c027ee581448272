"""The probability that a person would accept an output, fitted to Li et al.'s crowd ratings."""

import numpy as np

from text_pipeline._scoring.acceptance import Calibration, has_words, signs_of
from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.score import TextScore, Values
from text_pipeline._scoring.statistics import short_hash


class PClean(TextScore):
    columns = {"p_clean": "P(clean)"}
    decimals = 3
    needs = ("sentiment",)
    on_request = True

    def __call__(self, case: TextCase) -> Values:
        chances, rows = np.zeros(len(case)), np.flatnonzero(has_words(case)).tolist()
        if rows:
            chances[rows] = Calibration.shipped().chances(signs_of(case, rows))
        return {"p_clean": chances}

    def method(self, judges: Panel) -> str:
        models = judges.sentiment_model, judges.language_model, judges.embeddings
        weights = short_hash([part.tolist() for part in Calibration.shipped()])
        return ",".join([*(model.identity for model in models), weights])

    def _unfit(self, judges: Panel) -> str | None:
        if Calibration.shipped().fits(judges):
            return None
        return "it is calibrated for the default sentiment, language and embedding models alone"


SCORE = PClean
