"""Distinct word pairs over all word pairs. It falls as the number of sentences grows."""

from collections.abc import Sequence
from itertools import pairwise

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.score import TextScore, Values


class Diversity(TextScore):
    columns = {"diversity_2": "Div-2"}
    decimals = 2

    def __call__(self, case: TextCase) -> Values:
        return {"diversity_2": diversity_2(case.outputs)}


def diversity_2(sentences: Sequence[str]) -> float | None:
    pairs = [pair for sentence in sentences for pair in pairwise(sentence.split())]
    return len(set(pairs)) / len(pairs) if pairs else None


SCORE = Diversity
