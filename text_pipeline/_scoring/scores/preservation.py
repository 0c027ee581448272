"""How much of its source an output keeps, by the likeness of their tokens' embeddings."""

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.score import TextScore, Values


class Preservation(TextScore):
    columns = {"preservation": "Preserv."}
    decimals = 3
    needs = ("pretrained",)

    def __call__(self, case: TextCase) -> Values:
        return {"preservation": case.judges.embeddings.f1(case.sources, case.outputs)}

    def method(self, judges: Panel) -> str:
        return f"{judges.embeddings.identity},greedy-f1"


SCORE = Preservation
