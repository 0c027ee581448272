"""The paper's Indep ablation: flows r_c(c; u) and r_s(s; u), and no penalties."""

from dataclasses import dataclass
from typing import Any, ClassVar

from identify.estimators._stacked import StackedEstimator


@dataclass(frozen=True, kw_only=True)
class Indep(StackedEstimator):
    name: ClassVar[str] = "indep"

    def loss_settings(self) -> dict[str, Any]:
        return {"prior": "independent"}


ESTIMATOR = Indep
