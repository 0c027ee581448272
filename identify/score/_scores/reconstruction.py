"""The share of x's variance, or of a sentence's words, that encoding and decoding lose."""

from typing import ClassVar

from identify.score._decoder import reconstruction_error
from identify.score._protocol import Case


class ReconstructionError:
    columns: ClassVar = {"reconstruction_error": "reconstruction error"}
    needs = ("x",)

    def __call__(self, case: Case) -> dict[str, float]:
        x, are_words = case.truth.x, case.has("sentences")
        method = "write" if are_words else "decode"
        assert x is not None
        if not case.has(method):
            return {}
        found = case.output(method, x.shape, case.latents.c, case.latents.s)
        error = (found != x).mean() if are_words else reconstruction_error(x, found)
        return {"reconstruction_error": error}


SCORE = ReconstructionError
