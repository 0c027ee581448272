"""Block R² in each direction: whether anything was lost, and whether anything else got in."""

from typing import ClassVar

from identify.score._protocol import Case


class R2Directions:
    columns: ClassVar = {
        "r2_content_from_estimate": "R² content from its estimate",
        "r2_content_from_truth": "R² of the estimate from content",
        "r2_style_from_estimate": "R² style from its estimate",
        "r2_style_from_truth": "R² of the estimate from style",
    }

    def __call__(self, case: Case) -> dict[str, float]:
        content_kept, style_kept = case.r2_from_estimate
        content_pure, style_pure = case.r2_from_truth
        return {
            "r2_content_from_estimate": content_kept,
            "r2_content_from_truth": content_pure,
            "r2_style_from_estimate": style_kept,
            "r2_style_from_truth": style_pure,
        }


SCORE = R2Directions
