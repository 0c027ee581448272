"""β-VAE (Higgins et al., 2017): a VAE with a heavier KL term."""

from dataclasses import dataclass
from typing import Any, ClassVar

from identify.estimators._stacked import StackedEstimator


@dataclass(frozen=True, kw_only=True)
class BetaVae(StackedEstimator):
    name: ClassVar[str] = "beta-vae"

    def loss_settings(self) -> dict[str, Any]:
        beta = self.training.beta
        return {"prior": "standard", "beta_content": beta, "beta_style": beta}


ESTIMATOR = BetaVae
