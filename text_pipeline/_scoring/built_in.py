"""The built-in scores. To add one, write its class and give it a row of `BUILT_IN`."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from text_pipeline._scoring.clean import Clean, PClean, ended
from text_pipeline._scoring.score import Panel, TextCase, TextScore, Values, has_opposed_clause
from text_pipeline._scoring.statistics import (
    BLEU_METHOD,
    SentenceBleu,
    Statistic,
    sentence_bleu,
    short_hash,
)
from theory_checks._types import Bools, Floats

_WORD = re.compile(r"\w+")
_TINY = 1e-12
_MATCHES_FOR_NONE, _DENOMINATOR_OFFSET = 0.1, 1e-4  # of the paper's code


class StrictAccuracy(TextScore):
    """The headline: the paper's accuracy, but untouched and half-flipped sentences fail.

    A sentence is half-flipped if the CNN is sure that one of its several clauses has the other
    label. That test is dropped for a label whose real sentences often fail it.

    The score looks neither within a clause nor at grammar or content. It is stricter than raters,
    as the CNN mistakes some neutral clauses; benchmarks/strict_accuracy.py measures that.
    """

    columns = {"accuracy_strict": "Acc, strict"}

    def __call__(self, case: TextCase) -> Values:
        passed = (case.confidence > 50) & ~_untouched(case) & ~half_flipped(case)
        return {"accuracy_strict": np.where(passed, 100.0, 0.0)}


class Accuracy(TextScore):
    """The paper's accuracy: the % of outputs that the CNN judge gives their target label."""

    columns = {"accuracy": "Acc"}

    def __call__(self, case: TextCase) -> Values:
        return {"accuracy": np.where(case.confidence > 50, 100.0, 0.0)}


class IndependentAccuracy(TextScore):
    """Accuracy by a sentiment model that never saw the corpus."""

    columns = {"accuracy_independent": "Acc, indep."}
    needs = ("sentiment",)

    def __call__(self, case: TextCase) -> Values:
        # The copies will ask about the sources, and fuller batches multiply faster.
        positive = case.judges.independent([*case.outputs, *case.sources])[: len(case)]
        confidence = case.on_target(positive)
        return {"accuracy_independent": np.where(confidence > 50, 100.0, 0.0)}

    def method(self, judges: Panel) -> str:
        return judges.sentiment_model.identity


class Bleu(TextScore):
    """Corpus BLEU of the outputs against their sources."""

    columns = {"bleu": "BLEU"}

    def __call__(self, case: TextCase) -> Values:
        return {"bleu": case.source_bleu.corpus()}

    def method(self, judges: Panel) -> str:
        return BLEU_METHOD


class HumanBleu(TextScore):
    """Corpus BLEU of the outputs against all human rewrites of their sources."""

    columns = {"bleu_human": "BLEU, human"}
    needs = ("references",)

    def __call__(self, case: TextCase) -> Values:
        return {"bleu_human": sentence_bleu(case.outputs, case.references).corpus()}

    def method(self, judges: Panel) -> str:
        return f"{BLEU_METHOD},references-{short_hash(list(judges.references.items()))}"


class Exact(TextScore):
    """The % of outputs that equal one of their references, but for case and tokenisation."""

    columns = {"exact": "Exact"}
    needs = ("references",)

    def __call__(self, case: TextCase) -> Values:
        pairs = zip(case.outputs, case.references, strict=True)
        return {"exact": [100.0 * (output in references) for output, references in pairs]}


class Changed(TextScore):
    """The % of outputs that differ from their source in more than case and tokenisation."""

    columns = {"changed": "Changed"}

    def __call__(self, case: TextCase) -> Values:
        return {"changed": 100.0 * np.not_equal(case.outputs, case.sources)}


class GeometricG(TextScore):
    """The G-score as the paper defines it: the geometric mean of confidence and sentence BLEU."""

    columns = {"g_geometric": "G, geom."}

    def __call__(self, case: TextCase) -> Values:
        return {"g_geometric": np.sqrt(case.confidence * case.source_bleu.scores)}


class HarmonicG(TextScore):
    """The harmonic mean of confidence and sacreBLEU's sentence BLEU."""

    columns = {"g_harmonic": "G, harm."}

    def __call__(self, case: TextCase) -> Values:
        confidence, bleu = case.confidence, case.source_bleu.scores
        return {"g_harmonic": 2 * confidence * bleu / np.maximum(confidence + bleu, _TINY)}


class PaperCodeG(TextScore):
    """The G-score as the paper's code computes it: a harmonic mean, with NLTK's sentence BLEU."""

    columns = {"g_paper_code": "G, code"}

    def __call__(self, case: TextCase) -> Values:
        confidence, bleu = case.confidence, method_1_bleu(case.source_bleu)
        return {"g_paper_code": 2 * confidence * bleu / (confidence + bleu + _DENOMINATOR_OFFSET)}


class SinglePerplexity(TextScore):
    """A language model's perplexity per word piece, with each output read on its own.

    Each sentence weighs the same, so a few that run on in a loop cannot outweigh the rest.
    """

    columns = {"perplexity_single": "PPL, single"}
    decimals = 0
    needs = ("pretrained",)

    def __call__(self, case: TextCase) -> Values:
        surprise = np.zeros((len(case), 2))
        outputs = [output for output in case.outputs if output]
        # The copies and `Clean` will ask for these, and read together they share their beginnings.
        texts = [*outputs, *case.sources]
        if case.judges.settings.clean:
            texts += list(map(ended, texts))
        surprise[case.filled] = case.judges.language_model.surprise_alone(texts)[: len(outputs)]
        a_piece = surprise / np.maximum(surprise[:, 1:], 1)
        return {"perplexity_single": Statistic(a_piece, _perplexity)}

    def method(self, judges: Panel) -> str:
        return judges.language_model.identity


class Perplexity(TextScore):
    """A language model's perplexity per word piece, on the outputs read as running text.

    It is for the paper's tables alone, as outputs that repeat each other lower it.
    """

    columns = {"perplexity": "PPL, joined"}
    decimals = 0
    needs = ("pretrained",)

    def __call__(self, case: TextCase) -> Values:
        surprise = np.zeros((len(case), 2))
        surprise[case.filled] = case.judges.language_model.surprise([o for o in case.outputs if o])
        return {"perplexity": Statistic(surprise, _perplexity)}

    def method(self, judges: Panel) -> str:
        return f"{judges.language_model.identity},shuffled-running-text"


class Preservation(TextScore):
    """How much of its source an output keeps, by the likeness of their tokens' embeddings.

    It is not on the scale of the paper's Table 9.
    """

    columns = {"preservation": "Preserv."}
    decimals = 3
    needs = ("pretrained",)

    def __call__(self, case: TextCase) -> Values:
        return {"preservation": case.judges.embeddings.f1(case.sources, case.outputs)}

    def method(self, judges: Panel) -> str:
        return f"{judges.embeddings.identity},greedy-f1"


class Diversity(TextScore):
    """Distinct word pairs over all word pairs. It falls as the number of sentences grows."""

    columns = {"diversity_2": "Div-2"}
    decimals = 2

    def __call__(self, case: TextCase) -> Values:
        return {"diversity_2": diversity_2(case.outputs)}


# In the order of tables and of the signature.
BUILT_IN: dict[str, type[TextScore]] = {
    "accuracy-strict": StrictAccuracy,
    "accuracy": Accuracy,
    "accuracy-independent": IndependentAccuracy,
    "bleu": Bleu,
    "bleu-human": HumanBleu,
    "exact": Exact,
    "changed": Changed,
    "g-geometric": GeometricG,
    "g-harmonic": HarmonicG,
    "perplexity-single": SinglePerplexity,
    "perplexity": Perplexity,
    "preservation": Preservation,
    "diversity-2": Diversity,
    "clean": Clean,
    "p-clean": PClean,
    "g-paper-code": PaperCodeG,
}


def _untouched(case: TextCase) -> Bools:
    """A change of marks alone counts only if it is what turned the judge."""
    pairs = zip(case.sources, case.outputs, strict=True)
    same_words = np.array([_WORD.findall(s) == _WORD.findall(o) for s, o in pairs])
    return same_words & (case.on_target(case.judges.cnn.positive(case.sources)) > 50)


def half_flipped(case: TextCase) -> Bools:
    is_mixed = has_opposed_clause(case.judges.cnn.positive, case.outputs, case.targets)
    return is_mixed & case.judges.fills_every_clause[case.targets]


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


def _perplexity(total: Floats) -> float:
    nats, pieces = total
    return math.exp(nats / pieces) if pieces else math.nan


def diversity_2(sentences: Sequence[str]) -> float | None:
    pairs = [pair for sentence in sentences for pair in pairwise(sentence.split())]
    return len(set(pairs)) / len(pairs) if pairs else None
