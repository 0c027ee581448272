"""The clean-transfer rate: flipped in every clause, about the same thing, and grammatical."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from text_pipeline._scoring.cnn_judge import CnnJudge
from text_pipeline._scoring.pretrained import LanguageModel, PretrainedJudge
from theory_checks._types import Bools, Floats, Ints

_CLAUSE_END = re.compile(r"(?:^| )(?:[,;:.!?]+|and|but|yet|though|although|while|plus)(?= |$)")
_SURE_INDEPENDENT, _SURE_CNN = 0.99, 0.9  # both judges must be this sure of an opposing clause
_NEUTRAL_LOGIT = 2.0
_NATS_A_PIECE, _ALLOWANCE = 4.0, 9.0
_FUNCTION_WORDS = set(
    """the and but for with that this these those they them their there here was were are been
    being have has had not n't does did will would can could should you your our she her his him
    its from into about than then when what which who how why all any some very too also just
    only even ever never really more most much out off over again because 've 'll 're _num_
    num_num num_extend unk""".split()  # noqa: SIM905 (a list would take 70 lines)
)


def clean_parts(
    sources: Sequence[str],
    outputs: Sequence[str],
    targets: Ints,
    cnn: CnnJudge,
    independent: PretrainedJudge,
    language_model: LanguageModel,
) -> dict[str, Bools]:
    """Which of the normalised outputs pass each test. A copy or an empty output is not flipped."""
    changed = np.array([output not in ("", s) for s, output in zip(sources, outputs, strict=True)])
    parts = {
        "flipped": changed & _flipped(outputs, targets, cnn, independent),
        "subject_kept": _subject_kept(sources, outputs, cnn),
        "grammatical": _grammatical(sources, outputs, language_model),
    }
    return {"clean": np.all(list(parts.values()), axis=0), **parts}


def _flipped(
    outputs: Sequence[str], targets: Ints, cnn: CnnJudge, independent: PretrainedJudge
) -> Bools:
    def opposed(positive: Floats, rows: Sequence[int] | slice) -> Floats:
        return np.where(targets[rows] == 1, 1 - positive, positive)

    flipped = opposed(independent.positive(outputs), slice(None)) < 0.5
    clauses = [
        (row, f"{clause.strip()} .")
        for row in np.flatnonzero(flipped).tolist()
        for clause in _CLAUSE_END.split(outputs[row])
        if clause.strip()
    ]
    if clauses:
        rows, texts = [row for row, _ in clauses], [text for _, text in clauses]
        against = opposed(cnn.positive(texts), rows) > _SURE_CNN
        against &= opposed(independent.positive(texts), rows) > _SURE_INDEPENDENT
        flipped[np.array(rows)[against]] = False
    return flipped


def _subject_kept(sources: Sequence[str], outputs: Sequence[str], cnn: CnnJudge) -> Bools:
    """At least half of the source's neutral content words remain, by their first five letters."""
    words = sorted({w for source in sources for w in source.split() if _is_content(w)})
    leaning = logit(cnn.positive([f"the {word} ." for word in ("", *words)]).clip(1e-6, 1 - 1e-6))
    neutral = {
        w for w, x in zip(words, leaning[1:], strict=True) if abs(x - leaning[0]) < _NEUTRAL_LOGIT
    }
    kept = []
    for source, output in zip(sources, outputs, strict=True):
        subject = {word[:5] for word in source.split() if word in neutral}
        kept.append(2 * len(subject & {word[:5] for word in output.split()}) >= len(subject))
    return np.array(kept)


def _is_content(word: str) -> bool:
    return len(word) > 2 and word[0].isalpha() and word not in _FUNCTION_WORDS


def _grammatical(sources: Sequence[str], outputs: Sequence[str], model: LanguageModel) -> Bools:
    """Not much more surprising than its source, once length is allowed for."""
    pairs = list(zip(sources, outputs, strict=True))
    texts = sorted({text for pair in pairs if pair[0] != pair[1] for text in pair})
    nats, pieces = model.surprise_alone([text.rstrip(" .!?") + " ." for text in texts]).T
    excess = dict(zip(texts, nats - _NATS_A_PIECE * pieces, strict=True))
    return np.array([s == o or excess[o] - excess[s] <= _ALLOWANCE for s, o in pairs])
