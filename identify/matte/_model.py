"""MATTE: the objective of Eq. 6-7 and the style intervention of section 5.3."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from identify.matte._interfaces import Decoder, Encoder
from identify.matte._penalties import ContentMask, partial_loss, sparsity_loss
from identify.matte._prior import StandardPrior, make_prior
from identify.matte._settings import MatteSettings
from identify.matte._stack import Stack


class Matte(nn.Module):
    """A stack of MATTE models. Latents are [models, n, dim]; domains `u` are [models, n].

    Args:
        encoder, decoder: any pair that follows the `Encoder` and `Decoder` protocols.
        settings: the blocks' sizes, the kind of prior, and the weights of Eq. 7.
        stack: a seed for each model; `Stack([0])` for a single one.
        prior: a module to use in place of the prior that `settings` names.
    """

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        settings: MatteSettings,
        stack: Stack,
        *,
        prior: StandardPrior | None = None,
    ) -> None:
        super().__init__()
        self.encoder, self.decoder, self.settings, self._stack = encoder, decoder, settings, stack
        self.prior = make_prior(stack, settings) if prior is None else prior
        self.mask = ContentMask(stack, settings.content_dim) if settings.lambda_mask else None

    def reseed(self, seeds: Sequence[int]) -> None:
        """Restart the posterior's noise, from a seed for each model."""
        self._stack.restart(seeds)

    def losses(
        self,
        batch: Any,
        u: Tensor,
        progress: float = 1.0,
        *,
        kl_scale: float = 1.0,
        jacobian_scale: float = 1.0,
    ) -> dict[str, Tensor]:
        """Eq. 7 as "total", and its unweighted terms; each is [models].

        `progress` is the share of training that is done, which times the start of L_partial.
        The scales multiply this step's weights. At a `jacobian_scale` of 0 no Jacobian is taken.
        """
        settings = self.settings
        mean, log_std = self.encoder(batch)
        c, s = self._split(mean + log_std.exp() * self._stack.noise(*mean.shape[1:]).to(mean))
        # Eq. 6: the KL term is the same in z as in z̃, since the flows are invertible.
        entropy_c, entropy_s = self._split(log_std + 0.5 * math.log(2 * math.pi * math.e))
        log_p_c, log_p_s = self.prior.log_density(c, s, u)
        z = self.decoder_input(c, s)
        terms = {
            "reconstruction": self.decoder.negative_log_likelihood(z, batch).mean(dim=1),
            "kl_content": -(entropy_c.sum(dim=2) + log_p_c).mean(dim=1),
            "kl_style": -(entropy_s.sum(dim=2) + log_p_s).mean(dim=1),
        }
        if self.mask is not None:
            terms["mask"] = self.mask.loss()
        if jacobian_scale:
            terms |= self._penalties(z[:, : settings.jacobian_samples], batch, progress)
        weights = {
            "reconstruction": 1.0,
            "kl_content": kl_scale * settings.beta_content,
            "kl_style": kl_scale * settings.beta_style,
            "sparsity": jacobian_scale * settings.lambda_sparsity,
            "partial": jacobian_scale * settings.lambda_partial,
            "mask": settings.lambda_mask,
        }
        weighted = torch.stack([weights[name] * value for name, value in terms.items()], dim=1)
        return terms | {"total": weighted.sum(dim=1)}

    def encode(self, batch: Any) -> tuple[Tensor, Tensor]:
        """The posterior means (c, s)."""
        return self._split(self.encoder(batch)[0])

    def exogenous_style(self, c: Tensor, s: Tensor, u: Tensor) -> Tensor:
        """s̃ = r_s(s; u, c)."""
        return self.prior.exogenous_style(s, c, u)

    def intervene(self, c: Tensor, u: Tensor, s_exogenous: Tensor) -> Tensor:
        """Section 5.3: the decoder's input for content c with s = r_s⁻¹(s̃; u, c).

        `s_exogenous` is one value for each sample, or [models, 1, d_s] for all: the paper uses
        the mean s̃ of samples that have the wanted style.
        """
        s_exogenous = s_exogenous.expand(-1, c.shape[1], -1)
        return self.decoder_input(c, self.prior.style(s_exogenous, c, u))

    def decoder_input(self, c: Tensor, s: Tensor) -> Tensor:
        """z = [masked c, s]."""
        return torch.cat([c if self.mask is None else c * self.mask.gates(), s], dim=-1)

    def _split(self, z: Tensor) -> tuple[Tensor, Tensor]:
        return z[..., : self.settings.content_dim], z[..., self.settings.content_dim :]

    def _penalties(self, z: Tensor, batch: Any, progress: float) -> dict[str, Tensor]:
        settings, split = self.settings, self.settings.content_dim
        terms = {}
        if settings.lambda_partial and progress >= settings.partial_start:
            jacobian = self.decoder.jacobian(z, batch, slice(None))
            content, style = jacobian.split([split, settings.style_dim], dim=2)
            rows = max(1, round(settings.partial_share * jacobian.shape[3]))
            terms["partial"] = partial_loss(content, style, rows)
            terms["sparsity"] = sparsity_loss(style)
        elif settings.lambda_sparsity:
            terms["sparsity"] = sparsity_loss(self.decoder.jacobian(z, batch, slice(split, None)))
        return terms
