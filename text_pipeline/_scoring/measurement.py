"""One score on one case: whether it applies, and what it returned, checked."""

import math
from collections.abc import Mapping

import numpy as np

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.score import TextScore, Values
from text_pipeline._scoring.selection import is_built_in, name_of
from text_pipeline._scoring.statistics import Estimate, Statistic, estimate, mean_of
from theory_checks._common.errors import require
from theory_checks._common.registry import revision_of


def unmet_in_domain(score: TextScore, judges: Panel) -> str | None:
    """Why `score` applies to no outputs in this domain, if so."""
    if {"pretrained", "sentiment"} & set(score.needs) and not judges.settings.pretrained:
        return "it needs a pretrained model, and --no-pretrained is given"
    if "references" in score.needs and not judges.references:
        return f"{judges.domain.name} has no human rewrites"
    if "sentiment" in score.needs and judges.meaning.doubt:
        return judges.meaning.doubt
    return score._unfit(judges)


def unmet_in_case(score: TextScore, case: TextCase) -> str | None:
    if "references" in score.needs and not all(case.references):
        return f"{case.references.count(()):,} of the sources have no human rewrite"
    return None


def signature_of(score: TextScore, judges: Panel) -> str:
    method = score.method(judges)
    require(
        isinstance(method, str) and not {"|", "\n"} & set(method),
        f"{name_of(score)}.method must return one line of text without '|', not {method!r:.60}",
    )
    version = f"{name_of(score)}:{revision_of(score, is_built_in(score))}"
    return f"{version},{method}" if method else version


def measure(score: TextScore, case: TextCase) -> dict[str, Estimate]:
    """The columns that are defined for this case."""
    return estimates_of(score, score(case), len(case))


def estimates_of(score: TextScore, values: Values, sentences: int) -> dict[str, Estimate]:
    keys = list(values) if isinstance(values, Mapping) else type(values).__name__
    require(
        isinstance(values, Mapping) and set(values) == set(score.columns),
        f"{name_of(score)} must return a dict with the keys {list(score.columns)}, not {keys}",
    )
    estimates = {key: _estimate(key, values[key], sentences) for key in score.columns}
    return {key: found for key, found in estimates.items() if found is not None}


def as_statistic(value: object) -> Statistic:
    """Of a column that has an entry for each sentence."""
    if isinstance(value, Statistic):
        return Statistic(np.asarray(value.rows), value.score)
    return mean_of(np.asarray(value))


def _estimate(key: str, value: object, sentences: int) -> Estimate | None:
    if value is None:
        return None
    numbers = np.asarray(value.rows if isinstance(value, Statistic) else value)
    require(numbers.dtype.kind in "biuf", f"{key} must be numbers, not {numbers.dtype}")
    if numbers.ndim == 0:
        return Estimate(float(numbers)) if math.isfinite(numbers) else None
    dimensions = 2 if isinstance(value, Statistic) else 1
    require(
        numbers.ndim == dimensions and len(numbers) == sentences,
        f"{key} has shape {numbers.shape}, but needs an entry for each of {sentences} sentences",
    )
    require(np.isfinite(numbers).all(), f"{key} is NaN or infinite for some sentences")
    scores, intervals = estimate({key: as_statistic(value)})
    if key not in scores:
        return None
    low, high = intervals[key]
    return Estimate(scores[key], (low, high))
