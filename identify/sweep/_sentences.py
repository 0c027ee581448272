"""A few held-out sentences, and what a model makes of them, as lists of words."""

from contextlib import suppress
from typing import Any

from generators._families.language import Language
from identify.estimators._outputs import USER_ERRORS, checked_latents, checked_output
from identify.estimators._protocol import Shape
from identify.score._protocol import Truth
from identify.sweep._pictures import of_donors

_SHOWN = 3
Sentences = dict[str, list[list[str]]]


def true_sentences(language: Language, truth: Truth) -> Sentences:
    """In a swap, each input takes the style of its donor, the one before it."""
    assert truth.x is not None
    x, swapped = truth.x[:_SHOWN], language.write(truth.c[:_SHOWN], of_donors(truth.s[:_SHOWN]))
    rows = {"inputs": x, "donors": of_donors(x), "swap": swapped}
    return {name: list(map(language.spell, found)) for name, found in rows.items()}


def model_sentences(language: Language, truth: Truth, model: Any, shape: Shape) -> Sentences:
    """Empty for a model that cannot write."""
    assert truth.x is not None and truth.u is not None
    x, u = truth.x[:_SHOWN], truth.u[:_SHOWN]
    with suppress(*USER_ERRORS):  # an example is not worth a scored run
        found = checked_latents(model, x, u, shape.content_dim, shape.style_dim)
        swapped = checked_output(model.write(found.c, of_donors(found.s)), x.shape, "`write`")
        return {"swap": list(map(language.spell, swapped))}
    return {}
