"""Rival models: the same x, at no greater cost, from entangled latents."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._function import Probe, TorchFunction
from theory_checks._function_checks import jacobian_support
from theory_checks._predictor import predict
from theory_checks._support import Support
from theory_checks._types import Check, Floats


@dataclass(frozen=True, eq=False)
class Rival:
    """The model ĝ(ẑ) = g(T ẑ) with ẑ = T⁻¹ z, for any g of this support. `transform` is T."""

    support: Support
    transform: Floats
    description: str

    def encode(self, c: ArrayLike, s: ArrayLike) -> tuple[Floats, Floats]:
        """The rival's (ĉ, ŝ) for true latents c, [n, d_c], and s, [n, d_s], in those shapes."""
        z = np.linalg.solve(self.transform, np.column_stack([c, s]).T).T
        return z[:, : self.support.content_dim], z[:, self.support.content_dim :]

    def decoder(self, function: TorchFunction) -> TorchFunction:
        """The rival's ĝ for the true g, which both map [n, d_z] to [n, d_x]."""
        return lambda z: function(z @ z.new_tensor(self.transform).T)

    def verify(self, function: TorchFunction, points: ArrayLike) -> Check:
        """Measure, at these true latents, that x is the same, the cost no greater, and T mixed.

        `function` is the true g, [n, d_z] → [n, d_x], and `points` are [n, d_z].
        The witness holds the measurements, whether or not the check passes.
        """
        split, truth = self.support.content_dim, Probe(function, points)
        z_hat = np.hstack(self.encode(*np.hsplit(truth.points, [split])))
        rival = Probe(self.decoder(function), z_hat.astype(truth.points.dtype))
        x = truth.values(truth.points)
        error = float(np.abs(rival.values(rival.points) - x).max() / np.abs(x).max())
        true_cost, cost = (
            Support(jacobian_support(model.function, model.points), split).cost
            for model in (truth, rival)
        )
        entangled = bool(
            self.transform[:split, split:].any() or self.transform[split:, :split].any()
        )
        return Check(
            error < truth.tolerance and cost <= true_cost and entangled,
            "sampled",
            f"x differs by {error:.0e} of its size; the rival costs {tuple(cost)} and the truth "
            f"{tuple(true_cost)}; the blocks are {'mixed' if entangled else 'not mixed'}",
            {"x_error": error, "cost": list(cost), "true_cost": list(true_cost)},
        )


def find_rival(support: Support) -> Rival | None:
    """A rival wherever `predict` says that a block is not identified; otherwise None.

    >>> rival = find_rival(Support([[1, 0], [1, 0], [1, 1]], content_dim=1))
    >>> rival.description
    'takes s1 − c1 for style'
    >>> [block.tolist() for block in rival.encode(c=[[2.0]], s=[[5.0]])]
    [[[2.0]], [[3.0]]]
    """
    prediction, split = predict(support), support.content_dim
    transform = np.eye(support.latent_dim)
    if swap := prediction.content.witness:
        style = swap["style_columns"]
        content = [column for column in range(support.latent_dim) if column not in style]
        description = f"takes {', '.join(map(support.name, style))} for style"
        return Rival(support, transform[:, content + style], description)
    if prediction.style.holds is not False:
        return None
    nested = support.overlaps[split:, :split] == support.sizes[split:, None]
    transform[split:, :split] = nested
    estimates = [
        " − ".join(map(support.name, [split + style, *np.flatnonzero(contents).tolist()]))
        for style, contents in enumerate(nested)
        if contents.any()
    ]
    return Rival(support, transform, f"takes {' and '.join(estimates)} for style")
