"""Linear FastICA, at scikit-learn's defaults.

Its two matrices are stored as the linear parts of an otherwise empty encoder and decoder, so it
is saved, loaded and used like every other built-in model.
"""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from identify.estimators._blocks import put_style_last
from identify.estimators._networks import VectorMatte
from identify.estimators._stacked import StackedEstimator
from identify.estimators._trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class FastIca(StackedEstimator):
    name: ClassVar[str] = "fastica"
    revisions: ClassVar[dict[str, int]] = {"adam": 1, "soap": 1}  # it uses neither

    @torch.no_grad()
    def train(self, trainer: Trainer) -> VectorMatte:
        from sklearn.decomposition import FastICA  # takes a second, which loading is spared
        from sklearn.exceptions import ConvergenceWarning

        model = self.build(trainer.batch.shape, trainer.stack)
        for parameter in model.parameters():
            parameter.zero_()
        x, dim = trainer.x.cpu(), model.settings.latent_dim
        unmixing, mixing = model.encoder.network.skip, model.decoder.network.skip
        for index, seed in enumerate(trainer.seeds):
            data = x[index].double().numpy()
            if not np.isfinite(data).all():
                unmixing[index] = torch.nan
                continue
            with warnings.catch_warnings():
                # It cannot settle on sources that are Gaussian, and its scores then say so.
                warnings.simplefilter("ignore", ConvergenceWarning)
                ica = FastICA(dim, random_state=seed % 2**32).fit(data)
            unmixing[index, :, :dim] = torch.from_numpy(ica.components_.T)
            mixing[index] = torch.from_numpy(ica.mixing_.T)
            trainer.steps[index] = ica.n_iter_
        put_style_last(model, x)
        return model


ESTIMATOR = FastIca
