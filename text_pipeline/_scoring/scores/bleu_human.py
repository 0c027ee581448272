"""Corpus BLEU of the outputs against all human rewrites of their sources."""

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.score import TextScore, Values
from text_pipeline._scoring.statistics import BLEU_METHOD, sentence_bleu, short_hash


class HumanBleu(TextScore):
    columns = {"bleu_human": "BLEU, human"}
    needs = ("references",)

    def __call__(self, case: TextCase) -> Values:
        return {"bleu_human": sentence_bleu(case.outputs, case.references).corpus()}

    def method(self, judges: Panel) -> str:
        return f"{BLEU_METHOD},references-{short_hash(list(judges.references.items()))}"


SCORE = HumanBleu
