"""One built-in estimator on a user's own data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from identify.estimators._fitted import FittedModel, domain_labels
from identify.estimators._models import Shape
from identify.estimators._protocol import Latents
from identify.estimators._settings import MIN_SAMPLES, TrainingSettings, check_estimator_name
from identify.estimators._stacked_fit import Problem, fit_stack
from identify.score._decoder import POOR_FIT, reconstruction_error
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import require
from theory_checks._common.files import finite_matrix
from theory_checks._common.log import progress_lines
from theory_checks._types import Floats

MAX_DOMAINS = 1000
MAX_LATENTS = 64
MAX_OBSERVED = 4096
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 2000
_ENOUGH_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Fit:
    """`latents` are in input order. `reconstruction_error` is on rows left out of training."""

    model: FittedModel
    latents: Latents
    reconstruction_error: float
    warnings: list[str]


def fit(
    x: ArrayLike,
    u: ArrayLike | None = None,
    *,
    content_dim: int,
    style_dim: int,
    estimator: str = "matte-refined",
    training: TrainingSettings | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Fit:
    """Fit x, [samples, dimensions] in any units. `u` holds a domain label for each sample."""
    check_estimator_name(estimator)
    data, labels = checked_data(x, u, content_dim, style_dim, seed)
    domains, indices = np.unique(labels, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(data))
    held, used = np.split(order, [min(_MAX_HELD_OUT, round(_HELD_OUT_SHARE * len(order)))])
    (model,) = fit_stack(
        estimator,
        [Problem(data[used], indices[used], seed)],
        Shape(data.shape[1], content_dim, style_dim, len(domains)),
        training or TrainingSettings(),
        choose_device(device),
        progress_lines(f"training {estimator}"),
    )
    model.domains = domains.tolist()
    latents = model.encode(data, labels)
    require(
        all(np.isfinite(block).all() for block in vars(latents).values()),
        "training diverged; try a lower learning rate, or look for extreme outliers in x",
    )
    error = reconstruction_error(data[held], model.decode(latents.c[held], latents.s[held]))
    return Fit(model, latents, error, _warnings(model, data, error))


def checked_data(
    x: ArrayLike, u: ArrayLike | None, content_dim: int, style_dim: int, seed: int
) -> tuple[Floats, list[str]]:
    """x as a matrix, and a domain label for each row; or the reason why they cannot be fitted."""
    data = finite_matrix(x, "x")
    (count, width), latent_dim = data.shape, content_dim + style_dim
    require(seed >= 0, f"the seed must not be negative, but is {seed}")
    require(min(content_dim, style_dim) >= 1, "content-dim and style-dim must be at least 1")
    require(count >= MIN_SAMPLES, f"too few rows: x has {count}, and a fit needs {MIN_SAMPLES}")
    require(width <= MAX_OBSERVED, f"x has {width} columns; the limit is {MAX_OBSERVED}")
    varying = int((np.ptp(data, axis=0) > 0).sum())
    require(
        latent_dim <= varying,
        f"{latent_dim} latents need at least as many columns that vary, but x has {varying}",
    )
    require(latent_dim <= MAX_LATENTS, f"{latent_dim} latents pass the limit of {MAX_LATENTS}")
    labels = ["0"] * count if u is None else domain_labels(u, count)
    domains = len(set(labels))
    require(
        domains <= min(MAX_DOMAINS, count // 10),
        f"{domains} different domain labels are too many for {count} rows (the limit is one for "
        f"every 10 rows, and {MAX_DOMAINS}); is that the right column?",
    )
    return data, labels


def _warnings(model: FittedModel, data: Floats, error: float) -> list[str]:
    warnings = []
    if error > POOR_FIT:
        warnings.append(
            f"the model loses {error:.0%} of x's variance; unless that is noise, try more latents, "
            "steps or width before you trust the split"
        )
    if unused := model.unused_latents(data):
        warnings.append(f"{unused} latent direction(s) carry no information; try fewer latents")
    if len(data) < _ENOUGH_SAMPLES:
        warnings.append(f"{len(data)} rows are few; the latents may be unreliable")
    return warnings
