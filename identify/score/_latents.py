"""Block R², leakage and MCC: the scores that need nothing but latents."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from identify.score._regression import held_out_r2, varying
from theory_checks._common.errors import require
from theory_checks._common.files import finite_matrix
from theory_checks._types import Floats

MIN_SCORED_SAMPLES = 100
MAX_BLOCK_DIM = 1024
LATENT_SCORES = (
    "r2_content",
    "r2_style",
    "mcc",
    "mcc_spearman",
    "mcc_content",
    "mcc_style",
    "r2_content_from_estimate",
    "r2_content_from_truth",
    "r2_style_from_estimate",
    "r2_style_from_truth",
    "leak_style_into_content",
    "leak_content_into_style",
)


def score_latents(
    true_c: ArrayLike, true_s: ArrayLike, estimated_c: ArrayLike, estimated_s: ArrayLike
) -> dict[str, float]:
    """Score estimated latents against the true ones, row by row. Keys: docs/scores.md."""
    named = {
        "the true c": true_c,
        "the true s": true_s,
        "the estimated c": estimated_c,
        "the estimated s": estimated_s,
    }
    c, s, c_hat, s_hat = blocks = [finite_matrix(values, name) for name, values in named.items()]
    for name, block in zip(named, blocks, strict=True):
        require(
            len(block) == len(c),
            f"{name} has {len(block)} rows but the true c has {len(c)}; rows must correspond",
        )
        require(
            block.shape[1] <= MAX_BLOCK_DIM,
            f"{name} has {block.shape[1]} columns; the limit is {MAX_BLOCK_DIM}",
        )
    require(
        len(c) >= MIN_SCORED_SAMPLES,
        f"too few rows to score: {len(c)}, where held-out R² needs {MIN_SCORED_SAMPLES}",
    )
    z, z_hat = np.hstack([c, s]), np.hstack([c_hat, s_hat])
    require(varying(z).shape == z.shape, "a true latent is constant, so it cannot be recovered")
    with threadpool_limits(1):
        (content_kept,), (style_kept,) = held_out_r2(c_hat, c), held_out_r2(s_hat, s)
        (content_pure,), (style_pure,) = held_out_r2(c, c_hat), held_out_r2(s, s_hat)
        content_from_both, style_from_both = held_out_r2(z, c_hat, s_hat)
        return {
            "r2_content": min(content_kept, content_pure),
            "r2_style": min(style_kept, style_pure),
            "mcc": mcc(z, z_hat),
            "mcc_spearman": mcc(rankdata(z, axis=0), rankdata(z_hat, axis=0)),
            "mcc_content": mcc(c, c_hat),
            "mcc_style": mcc(s, s_hat),
            "r2_content_from_estimate": content_kept,
            "r2_content_from_truth": content_pure,
            "r2_style_from_estimate": style_kept,
            "r2_style_from_truth": style_pure,
            "leak_style_into_content": max(0.0, content_from_both - content_pure),
            "leak_content_into_style": max(0.0, style_from_both - style_pure),
        }


def mcc(true: Floats, estimated: Floats) -> float:
    """Mean absolute correlation under the best one-to-one matching; an unmatched truth scores 0."""
    correlations = np.abs(varying(true).T @ varying(estimated)) / len(true)
    matched = correlations[linear_sum_assignment(correlations, maximize=True)]
    return min(1.0, float(matched.sum()) / true.shape[1])
