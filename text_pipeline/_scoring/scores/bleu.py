"""Corpus BLEU of the outputs against their sources."""

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.score import TextScore, Values
from text_pipeline._scoring.statistics import BLEU_METHOD


class Bleu(TextScore):
    columns = {"bleu": "BLEU"}

    def __call__(self, case: TextCase) -> Values:
        return {"bleu": case.source_bleu.corpus()}

    def method(self, judges: Panel) -> str:
        return BLEU_METHOD


SCORE = Bleu
