"""How well the decoder's Jacobian has the true support."""

from typing import ClassVar

from identify.score._protocol import Case


class SupportF1:
    columns: ClassVar = {"support_f1": "support F1"}
    needs = ("jacobian", "support")

    def __call__(self, case: Case) -> dict[str, float]:
        if case.latents.c.shape != case.truth.c.shape:  # it was told another d_c
            return {}
        return {"support_f1": case.learned_support[0]}


SCORE = SupportF1
