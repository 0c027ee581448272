"""The G-score as the paper's code computes it: a harmonic mean, with NLTK's sentence BLEU."""

import numpy as np

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.score import TextScore, Values
from text_pipeline._scoring.statistics import SentenceBleu
from theory_checks._types import Floats

_MATCHES_FOR_NONE = 0.1
_DENOMINATOR_OFFSET = 1e-4


class PaperCodeG(TextScore):
    columns = {"g_paper_code": "G, code"}

    def __call__(self, case: TextCase) -> Values:
        confidence, bleu = case.confidence, method_1_bleu(case.source_bleu)
        return {"g_paper_code": 2 * confidence * bleu / (confidence + bleu + _DENOMINATOR_OFFSET)}


def method_1_bleu(counts: SentenceBleu) -> Floats:
    """Sentence BLEU from 0 to 100, smoothed by NLTK's `method1`.

    sacreBLEU's "floor" is not the same: it drops the orders that a short output has no n-gram of.
    """
    matches = np.where(counts.matches > 0, counts.matches, _MATCHES_FOR_NONE)
    precision = np.exp(np.log(matches / np.maximum(counts.ngrams, 1)).mean(axis=1))
    length, reference_length = counts.lengths.T
    brevity = np.exp(np.minimum(0, 1 - reference_length / np.maximum(length, 1)))
    shares_a_word = counts.matches[:, 0] > 0
    return np.where(shares_a_word, 100 * brevity * precision, 0.0)


SCORE = PaperCodeG
