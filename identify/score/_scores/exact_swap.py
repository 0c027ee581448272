"""The share of sentences that are exactly right when each takes the style of the one before it."""

from typing import ClassVar

import numpy as np

from identify.score._protocol import Case


class ExactSwap:
    columns: ClassVar = {"exact_swap": "exact swaps", "exact_swap_by_copying": "by copying"}
    needs = ("write", "sentences", "x")

    def __call__(self, case: Case) -> dict[str, float]:
        truth, latents = case.truth, case.latents
        assert truth.sentences is not None
        right = truth.sentences(truth.c, np.roll(truth.s, 1, axis=0))
        written = case.output("write", right.shape, latents.c, np.roll(latents.s, 1, axis=0))
        return {
            "exact_swap": (written == right).all(axis=1).mean(),
            "exact_swap_by_copying": (right == truth.x).all(axis=1).mean(),
        }


SCORE = ExactSwap
