"""The share of x's variance that encoding and decoding lose."""

from typing import ClassVar

from identify.score._decoder import reconstruction_error
from identify.score._protocol import Case


class ReconstructionError:
    columns: ClassVar = {"reconstruction_error": "reconstruction error"}
    needs = ("decode", "x")

    def __call__(self, case: Case) -> dict[str, float]:
        x = case.truth.x
        assert x is not None
        decoded = case.output("decode", x.shape, case.latents.c, case.latents.s)
        return {"reconstruction_error": reconstruction_error(x, decoded)}


SCORE = ReconstructionError
