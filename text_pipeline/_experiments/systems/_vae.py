"""A VAE between two pretrained networks as a system."""

from collections.abc import Mapping, Sequence
from typing import Any

from text_pipeline._baselines.settings import PretrainedSettings
from text_pipeline._baselines.vae import PretrainedVae
from text_pipeline._baselines.vae_training import train_vae
from text_pipeline._core.pretrained import model_revision
from text_pipeline._core.run_folder import CHECKPOINT
from text_pipeline._data.corpus import pick
from text_pipeline._experiments.system import Setup, System, system_revision
from text_pipeline._experiments.systems._released import PRETRAINED, adopt, had_same
from theory_checks._common.log import say

_SENTENCES = 5000  # of each domain


class VaeSystem(System):
    """`encoder` is the field of `PretrainedSettings` that names its encoder."""

    def __init__(self, encoder: str) -> None:
        self._encoder = encoder

    def identity(self, setup: Setup) -> Mapping[str, Any]:
        settings = setup.settings_of(PretrainedSettings)
        encoder, decoder = getattr(settings, self._encoder), settings.vae_decoder
        identity: dict[str, Any] = {
            "encoder": f"{encoder}@{model_revision(encoder)}",
            "decoder": f"{decoder}@{model_revision(decoder)}",
            "steps": settings.vae_steps,
        }
        if settings.vae_latent != "pooled":  # stored pooled runs are named without it
            identity["latent"] = settings.vae_latent
        return identity

    def is_version_1(self, setup: Setup) -> bool:
        same_settings = had_same(setup, self._encoder, "vae_decoder", "vae_steps")
        is_pooled = setup.settings_of(PretrainedSettings).vae_latent == "pooled"
        return system_revision(self) == 1 and same_settings and is_pooled

    def fit(self, setup: Setup) -> None:
        settings, path = setup.settings_of(PretrainedSettings), self.folder(setup) / CHECKPOINT
        say(f"run: {path.parent}")
        if self.is_version_1(setup):
            adopt(setup.root / PRETRAINED / f"{self.name}-seed{setup.seed}.safetensors", path)
        by_domain = setup.data.sentences().values()
        corpus = [text for texts in by_domain for text in pick(texts, _SENTENCES)]
        encoder, self._data = getattr(settings, self._encoder), setup.data
        self._vae = PretrainedVae(
            encoder, settings.vae_decoder, corpus, setup.seed, setup.device, settings.vae_latent
        )
        train_vae(self._vae, corpus, settings.vae_steps, setup.seed, path)

    def transfer(
        self, sources: Sequence[str], *, target: int, domain: str, strength: float
    ) -> list[str]:
        return self._vae.transfer(sources, self._data.exemplars(target, domain), strength)
