"""The sizes of a MATTE and the weights of its loss."""

from dataclasses import dataclass
from typing import Literal

from theory_checks._common.options import option, validate_options


@dataclass(frozen=True, kw_only=True)
class MatteSettings:
    """With every λ at 0 this is the ablation ladder of the paper's Table 5, rung by `prior`."""

    content_dim: int = option(4, "d_c", low=1)
    style_dim: int = option(2, "d_s", low=1)
    domains: int = option(1, "number of domain embeddings", low=1)
    domain_dim: int = option(8, "size of a domain embedding", low=1)
    flow_width: int = option(32, "hidden units of the networks that set the flows", low=1)
    prior: Literal["standard", "independent", "causal"] = option(
        "causal", "no flows; r_c(c; u) and r_s(s; u); or r_c(c; u) and r_s(s; u, c)"
    )
    beta_content: float = option(1.0, "weight of content's KL term", low=0)
    beta_style: float = option(1.0, "weight of style's KL term", low=0)
    lambda_sparsity: float = option(0.0, "weight of L_sparsity", low=0)
    lambda_partial: float = option(0.0, "weight of L_partial", low=0)
    lambda_mask: float = option(0.0, "weight of L_c-mask; at 0 there is no mask", low=0)
    partial_share: float = option(0.5, "K of L_partial, as a share of the outputs", low=0, high=1)
    partial_start: float = option(
        0.12, "share of training before L_partial starts (3 of 25 epochs)", low=0, high=1
    )
    jacobian_samples: int = option(16, "samples of each batch that the penalties use", low=1)

    def __post_init__(self) -> None:
        validate_options(self)

    @property
    def latent_dim(self) -> int:
        return self.content_dim + self.style_dim
