"""What the other true block adds to the R² of an estimated block."""

from typing import ClassVar

from identify.score._protocol import Case


class Leakage:
    columns: ClassVar = {
        "leak_style_into_content": "leak of style",
        "leak_content_into_style": "leak of content",
    }

    def __call__(self, case: Case) -> dict[str, float]:
        content_alone, style_alone = case.r2_from_truth
        content, style = case.truth.from_both.held_out_r2(case.latents.c, case.latents.s)
        return {
            "leak_style_into_content": max(0.0, content - content_alone),
            "leak_content_into_style": max(0.0, style - style_alone),
        }


SCORE = Leakage
