"""The error in x when each sample takes the style of the one before it."""

from typing import ClassVar

import numpy as np

from identify.score._decoder import counterfactual_error
from identify.score._protocol import Case


class CounterfactualError:
    columns: ClassVar = {"counterfactual_error": "counterfactual error"}
    needs = ("intervene", "counterfactual")

    def __call__(self, case: Case) -> dict[str, float]:
        latents, u = case.latents, case.truth.u
        if latents.s_exogenous is None or u is None:
            return {}
        factual, swapped = case.truth.style_swap
        donated = np.roll(latents.s_exogenous, 1, axis=0)
        predicted = case.output("intervene", swapped.shape, latents.c, u, donated)
        return {"counterfactual_error": counterfactual_error(factual, swapped, predicted)}


SCORE = CounterfactualError
