"""Accuracy by a sentiment model that never saw the corpus."""

import numpy as np

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.score import TextScore, Values


class IndependentAccuracy(TextScore):
    columns = {"accuracy_independent": "Acc, indep."}
    needs = ("sentiment",)

    def __call__(self, case: TextCase) -> Values:
        confidence = case.on_target(case.judges.independent(case.outputs))
        return {"accuracy_independent": np.where(confidence > 50, 100.0, 0.0)}

    def method(self, judges: Panel) -> str:
        return judges.sentiment_model.identity


SCORE = IndependentAccuracy
