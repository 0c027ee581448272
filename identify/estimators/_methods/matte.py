"""MATTE with the paper's whole loss, Eq. 7."""

from dataclasses import dataclass
from typing import Any, ClassVar

from identify.estimators._stacked import StackedEstimator
from identify.estimators._trainer import Stage

_SOAP_RATE = 3.5  # at 1.5 the blocks stay mixed, and at 8 training diverges


@dataclass(frozen=True, kw_only=True)
class PaperMatte(StackedEstimator):
    name: ClassVar[str] = "matte"

    def main_stage(self) -> Stage:
        return super().main_stage()._replace(soap_rate=_SOAP_RATE)

    def loss_settings(self) -> dict[str, Any]:
        return {
            "prior": "causal",
            "lambda_sparsity": self.training.lambda_sparsity,
            "lambda_partial": self.training.lambda_partial,
            "lambda_mask": self.training.lambda_mask,
            "partial_share": self.training.partial_share,
        }


ESTIMATOR = PaperMatte
