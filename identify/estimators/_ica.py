"""What the two ICA baselines need beyond a VAE: FastICA's fit, iVAE's prior, and a split."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from identify.estimators._networks import VectorDecoder, VectorEncoder
from identify.estimators._refinement import column_energy, style_last
from identify.matte._prior import StandardPrior
from identify.matte._settings import MatteSettings
from identify.matte._stack import take_rows

_SPLIT_POINTS = 512


class DomainGaussian(StandardPrior):
    """iVAE (Khemakhem et al., 2020): independent Gaussians, with moments for each domain."""

    def __init__(self, models: int, settings: MatteSettings) -> None:
        super().__init__()
        self._content_dim = settings.content_dim
        self.mean = nn.Parameter(torch.zeros(models, settings.domains, settings.latent_dim))
        self.log_std = nn.Parameter(torch.zeros_like(self.mean))

    def log_density(self, c: Tensor, s: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        (mean_c, log_std_c), (mean_s, log_std_s) = self._moments(u)
        content, style = super().log_density(
            (c - mean_c) / log_std_c.exp(), (s - mean_s) / log_std_s.exp(), u
        )
        return content - log_std_c.sum(dim=2), style - log_std_s.sum(dim=2)

    def exogenous_style(self, s: Tensor, c: Tensor, u: Tensor) -> Tensor:
        mean, log_std = self._moments(u)[1]
        return (s - mean) / log_std.exp()

    def style(self, s_exogenous: Tensor, c: Tensor, u: Tensor) -> Tensor:
        mean, log_std = self._moments(u)[1]
        return mean + log_std.exp() * s_exogenous

    def _moments(self, u: Tensor) -> Sequence[Tensor]:
        """For content and for style, the mean and log standard deviation: [2, models, n, dim]."""
        both = torch.stack([take_rows(self.mean, u), take_rows(self.log_std, u)])
        return both.tensor_split([self._content_dim], dim=3)


@torch.no_grad()
def fit_fastica(
    encoder: VectorEncoder, decoder: VectorDecoder, x: Tensor, seeds: Sequence[int]
) -> None:
    """Make the networks linear: FastICA's unmixing and mixing matrices for centred x."""
    from sklearn.decomposition import FastICA  # takes a second, which the others are spared
    from sklearn.exceptions import ConvergenceWarning

    for parameter in (*encoder.parameters(), *decoder.parameters()):
        parameter.zero_()
    dim = decoder.network.skip.shape[1]
    for index, (data, seed) in enumerate(zip(x.cpu().double().numpy(), seeds, strict=True)):
        if not np.isfinite(data).all():
            encoder.network.skip[index] = torch.nan
            continue
        with warnings.catch_warnings():
            # It cannot settle on sources that are Gaussian, and its scores then say so.
            warnings.simplefilter("ignore", ConvergenceWarning)
            ica = FastICA(dim, random_state=seed % 2**32).fit(data)
        encoder.network.skip[index, :, :dim] = torch.from_numpy(ica.components_.T)
        decoder.network.skip[index] = torch.from_numpy(ica.mixing_.T)


@torch.no_grad()
def put_style_last(
    encoder: VectorEncoder, decoder: VectorDecoder, prior: StandardPrior, x: Tensor, style_dim: int
) -> None:
    """ICA has no blocks, so the latents are renumbered by Eq. 3, on the model's own Jacobian."""
    jacobian = decoder.jacobian(encoder(x[:, :_SPLIT_POINTS])[0], None, slice(None))
    order = style_last(column_energy(jacobian), style_dim)
    outputs = torch.cat([order, order + order.shape[1]], dim=1)  # means, then spreads
    for weight in (*encoder.network.output.parameters(), encoder.network.skip):
        weight.copy_(weight.take_along_dim(outputs[:, None], dim=2))
    for weight in prior.parameters():
        weight.copy_(weight.take_along_dim(order[:, None], dim=2))
    for weight in (decoder.network.get_parameter("hidden.0.weight"), decoder.network.skip):
        weight.copy_(weight.take_along_dim(order[:, :, None], dim=1))
