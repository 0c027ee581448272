"""The testbed's MATTE, with c and s read off the backbone and a phrase decoder."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from identify.matte._model import Matte
from identify.matte._stack import Stack
from text_pipeline._core.backbone import Backbone
from text_pipeline._models.matte_edit.decoder import Gaps, PhraseDecoder
from text_pipeline._models.matte_edit.phrases import Phrase
from text_pipeline._models.matte_edit.settings import EditSettings, matte_settings

_POSTERIOR_STD = 0.3
_LEAST_SCALE, _LEAST_VARIANCE = 1e-4, 1e-2  # of a coordinate, and of a component


class Components(nn.Module):
    """The leading principal components of standardised states, with variance 1 in a domain."""

    centre: Tensor
    scale: Tensor
    axes: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        self.register_buffer("axes", torch.zeros(inputs, outputs))

    def fit(self, states: Tensor, u: Tensor) -> None:
        """On what varies within domains. How the domains differ is left to the flows."""
        within = torch.cat([states[u == one] - states[u == one].mean(dim=0) for one in u.unique()])
        scale = within.std(dim=0).clamp(min=_LEAST_SCALE)
        variances, axes = torch.linalg.eigh(torch.cov((within / scale).T.double()))
        whitening = axes / variances.clamp(min=_LEAST_VARIANCE).sqrt()
        leading = whitening.flip(1)[:, : self.axes.shape[1]]
        # The states stay on the CPU, wherever these buffers are.
        self.centre.copy_(states.mean(dim=0))
        self.scale.copy_(scale)
        self.axes[:, : leading.shape[1]].copy_(leading)

    def standardised(self, states: Tensor) -> Tensor:
        return (states - self.centre) / self.scale

    def forward(self, states: Tensor) -> Tensor:
        return self.standardised(states) @ self.axes


class FixedEncoder(nn.Module):
    """s comes from the whole sentence, and c from the sentence with its spans hidden."""

    def __init__(self, inputs: int, settings: EditSettings) -> None:
        super().__init__()
        self.content = Components(inputs, settings.content_dim)
        self.style = Components(inputs, settings.style_dim)

    def latents(self, hidden: Tensor, whole: Tensor) -> Tensor:
        return torch.cat([self.content(hidden), self.style(whole)], dim=1)

    def forward(self, gaps: Gaps) -> tuple[Tensor, Tensor]:
        return gaps.z[None], torch.full_like(gaps.z[None], math.log(_POSTERIOR_STD))


class EditMatte(Matte):
    """A stack of one. The backbone is no part of its weights."""

    encoder: FixedEncoder
    decoder: PhraseDecoder

    def __init__(
        self, settings: EditSettings, backbone: Backbone, phrases: Sequence[Phrase], domains: int
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            decoder = PhraseDecoder(backbone, phrases, settings.content_dim, settings.style_dim)
        encoder, stack = FixedEncoder(backbone.dim, settings), Stack([settings.seed])
        super().__init__(encoder, decoder, matte_settings(settings, domains, len(phrases)), stack)
        self._knows_domains = settings.domain_embedding == "own"
        self.to(backbone.device)

    def seen_domains(self, u: Tensor) -> Tensor:
        """[1, n], as the flows are told them."""
        return u[None] if self._knows_domains else torch.zeros_like(u[None])
