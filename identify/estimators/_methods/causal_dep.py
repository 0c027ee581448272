"""The paper's CausalDep ablation: flows r_c(c; u) and r_s(s; u, c), and no penalties."""

from dataclasses import dataclass
from typing import Any, ClassVar

from identify.estimators._stacked import StackedEstimator


@dataclass(frozen=True, kw_only=True)
class CausalDep(StackedEstimator):
    name: ClassVar[str] = "causal-dep"

    def loss_settings(self) -> dict[str, Any]:
        return {"prior": "causal"}


ESTIMATOR = CausalDep
