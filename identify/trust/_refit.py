"""A test of the support's zeros: refit x from the latents, with those zeros and without."""

import numpy as np
import torch
from torch import Tensor

from identify.estimators._methods.matte_tangent.rows import RowNetworks
from identify.estimators._methods.matte_tangent.work import Work
from identify.estimators._settings import TrainingSettings
from identify.matte._stack import Stack
from identify.trust._probe import Probe
from identify.trust._residuals import column_noise
from identify.trust._support import FittedSupport

_TRAINING = TrainingSettings(batch_size=64)
_MOST_COLUMNS, _TEST_SHARE = 32, 0.25
_STEPS, _RATE, _ROBUST_SCALE = 100, 0.05, 0.1


def cost_of_the_mask(probe: Probe, support: FittedSupport) -> float:
    """The share of a column's variance that is lost by keeping its zeros, for the worst column."""
    work = Work(_TRAINING, 1.0, 0, torch.device("cpu"))
    shuffled = work.shuffled(len(support.likely)).numpy()
    columns = shuffled[~support.likely[shuffled].all(axis=1)][:_MOST_COLUMNS]
    if not len(columns):
        return 0.0
    z, y = (torch.from_numpy(a).float() for a in (probe.z, np.tile(probe.y[:, columns], 2)))
    # Each column's two networks start alike and see the same batches.
    decoder = RowNetworks(Stack(2 * columns.tolist()), z.shape[1], _TRAINING)
    decoder.mask[: len(columns), 0] = torch.from_numpy(support.likely[columns])
    tested = round(_TEST_SHARE * len(z))

    def loss(_: float) -> Tensor:
        rows = tested + work.batch(len(z) - tested)
        return torch.log1p((decoder(z[rows]) - y[rows]).square() / _ROBUST_SCALE).sum(dim=1).mean()

    with torch.enable_grad():
        work.minimise([(decoder, _RATE)], loss, _STEPS)
    masked, unmasked = np.split(column_noise((decoder.values(z[:tested]) - y[:tested]).numpy()), 2)
    return float(max(0, (masked - unmasked).max()))
