"""What theory says about one generator: its assumptions, its certificate and its rival."""

import numpy as np

from generators._generator import Generator
from identify.score._latents import score_latents
from identify.sweep._runs import Setup, held_out
from identify.sweep._store import Record
from theory_checks._genericity import check_generic, check_interaction_generic
from theory_checks._rival import find_rival
from theory_checks._types import Check, Floats
from theory_checks._verdict import assess

_POINTS = 64


def theory_record(generator: Generator, setup: Setup) -> Record:
    data, support = held_out(generator, setup), generator.support
    points = np.hstack([data.c, data.s])[:_POINTS]
    verdict = assess(support)
    content, style = _certificates(generator, verdict.checks, points)
    record: Record = {
        "support": support.matrix.astype(int).tolist(),
        "linear_share": generator.label.linear_share,
        "assumptions": {name: vars(check) for name, check in generator.label.checks.items()},
        "assumptions_hold": generator.label.assumptions_hold,
        "content_identified": verdict.prediction.content.holds,
        "style_identified": verdict.prediction.style.holds,
        "content_certificate": vars(content),
        "style_certificate": vars(style),
        "rival": None,
    }
    if rival := find_rival(support):
        record["rival"] = {
            "description": rival.description,
            "verification": vars(rival.verify(generator.g, points)),
            "scores": score_latents(data.c, data.s, *rival.encode(data.c, data.s)),
        }
    return record


def _certificates(
    generator: Generator, on_support: dict[str, Check], points: Floats
) -> tuple[Check, Check]:
    """(A) and (B) for this g: the first premise that fails, or else the last that holds."""
    content = (
        generator.label.checks["i"]
        and on_support["content_certified"]
        and check_generic(generator.g, points)
    )
    style = (
        content
        and on_support["style_certified"]
        and check_interaction_generic(generator.g, points, generator.support.content_dim)
    )
    return content, style
