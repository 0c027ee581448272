"""The built-in estimators by name, and how they are trained."""

from dataclasses import dataclass
from typing import Any

from identify.matte._settings import MatteSettings
from theory_checks._common.errors import require
from theory_checks._common.options import option, validate_options

ESTIMATORS = ("vae", "beta-vae", "indep", "causal-dep", "matte", "matte-refined", "ivae", "fastica")
MIN_SAMPLES = 100


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """Shared by all built-in estimators, so that they compete on one budget."""

    steps: int = option(4000, "training steps", low=1)
    batch_size: int = option(128, "samples a step", low=2, high=65536)
    learning_rate: float = option(0.02, "Adam's peak learning rate", low=1e-8)
    width: int = option(64, "hidden units of the encoder and decoder", low=1, high=4096)
    depth: int = option(2, "hidden layers of the encoder and decoder", low=1, high=16)
    decoder_noise: float = option(0.1, "σ of the decoder, on standardised x", low=1e-4)
    beta: float = option(4.0, "beta-vae: weight of the KL term", low=0)
    lambda_sparsity: float = option(1.0, "matte: weight of L_sparsity", low=0)
    lambda_partial: float = option(0.01, "matte: weight of L_partial", low=0)
    lambda_mask: float = option(0.1, "matte: weight of L_c-mask", low=0)
    partial_share: float = option(0.5, "matte: K of L_partial, as a share of d_x", low=0, high=1)
    starts: int = option(4, "matte-refined: VAEs that are tried briefly", low=1, high=64)
    restarts: int = option(16, "matte-refined: starts of the linear search", low=1, high=1024)
    refine_steps: int = option(800, "matte-refined: steps of the flow search and the prior", low=1)

    def __post_init__(self) -> None:
        validate_options(self)


def check_estimator_name(name: str) -> None:
    require(name in ESTIMATORS, f"unknown estimator {name!r}; choose from {', '.join(ESTIMATORS)}")


def matte_settings(
    name: str, training: TrainingSettings, content_dim: int, style_dim: int, domains: int
) -> MatteSettings:
    recipes: dict[str, dict[str, Any]] = {
        "vae": {"prior": "standard"},
        "ivae": {"prior": "standard"},  # replaced by its own
        "fastica": {"prior": "standard"},
        "beta-vae": {
            "prior": "standard",
            "beta_content": training.beta,
            "beta_style": training.beta,
        },
        "indep": {"prior": "independent"},
        "causal-dep": {"prior": "causal"},
        "matte": {
            "prior": "causal",
            "lambda_sparsity": training.lambda_sparsity,
            "lambda_partial": training.lambda_partial,
            "lambda_mask": training.lambda_mask,
            "partial_share": training.partial_share,
        },
    }
    return MatteSettings(
        content_dim=content_dim, style_dim=style_dim, domains=domains, **recipes[name]
    )
