"""The report: one page that needs no other file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from identify.fit._fit import Fit
from identify.fit._report.measures import explained, style_effects
from identify.trust._checks import LIMITS
from identify.trust._support import LIKELY, FittedSupport
from identify.trust._verdict import ANSWERS, CAVEAT, fitted_support
from theory_checks._common.files import write_text
from theory_checks._common.pages import templates_in
from theory_checks._types import Floats, Ints

_MOST_LISTED, _MOST_NAMED = 100, 40  # columns in a table, and in a sentence
_ASSUMPTIONS = {
    "assumption_1_iii": "Assumption 1-iii: style moves fewer columns than content",
    "assumption_2": "Assumption 2: no content latent moves all of a style latent's columns",
    "content_certified": "Condition (A), which guards content against every smooth rival",
    "style_certified": "Conditions (A) and (B), which guard style too",
}


class Fitted(NamedTuple):
    """The data of a fit. u numbers the `domains`, and `held` are the rows left out of training."""

    source: str
    estimator: str
    x: Floats
    u: Ints
    held: Ints
    columns: list[str]
    domains: list[str]


def write_report(path: Path, result: Fit, data: Fitted) -> None:
    templates = templates_in(Path(__file__).parent)
    support = fitted_support(result.verdict)
    page = templates.get_template("page.html").render(
        result=result,
        data=data,
        answers=ANSWERS,
        caveat=CAVEAT,
        limits=LIMITS,
        seen=support and _seen(result, data, support),
    )
    write_text(path, page)


def _seen(result: Fit, data: Fitted, support: FittedSupport) -> dict[str, Any]:
    """All that takes a decoder."""
    effects = style_effects(result.model, data.x, result.latents, data.held)
    fit = explained(result.model, data.x, data.u, result.latents, data.held)
    is_unsure = support.possible & ~support.sure
    moved = [_strongest_first(one)[: (one > LIKELY).sum()] for one in support.influence.T]
    assessment = support.assessment
    largest_effects = np.max([effect.size for effect in effects], axis=0)
    return {
        "latents": support.latent_names,
        "moved": [[data.columns[column] for column in columns] for columns in moved],
        "most_named": _MOST_NAMED,
        "most_listed": _MOST_LISTED,
        "influence": support.influence,
        "likely": support.likely,
        "unsure": is_unsure,
        "in_support": np.sort(_strongest_first(largest_effects)[:_MOST_LISTED]),
        "assumptions": assessment
        and {t: assessment.checks[key] for key, t in _ASSUMPTIONS.items()},
        "effects": effects,
        "most_affected": _strongest_first(largest_effects)[:_MOST_LISTED],
        "fit": fit,
        "worst_fitted": fit.by_column.argsort(kind="stable")[:_MOST_LISTED],
    }


def _strongest_first(values: Floats) -> Ints:
    return (-values).argsort(kind="stable")
