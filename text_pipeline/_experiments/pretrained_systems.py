"""The systems of an experiment that stand on pretrained models."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import torch

from identify._run_folder import claim_folder
from text_pipeline._baselines.prompted import Prompted
from text_pipeline._baselines.settings import PretrainedSettings
from text_pipeline._baselines.swapper import swap_words
from text_pipeline._baselines.vae import PretrainedVae
from text_pipeline._baselines.vae_training import train_vae
from text_pipeline._data.corpus import Domain, pick
from text_pipeline._data.exemplars import sentiment_exemplars
from text_pipeline._data.sentences import SENTIMENTS
from text_pipeline._experiments.plan import EDIT_KNOBS, EDIT_VARIANTS
from text_pipeline._models.matte_edit.corpus import EditCorpus, read_edit_corpus
from text_pipeline._models.matte_edit.run import EditRun
from text_pipeline._models.matte_edit.settings import EditSettings
from text_pipeline._models.matte_edit.train import train_edit
from theory_checks._common.errors import require
from theory_checks._common.log import say

# From sources, their target label and their domain.
Transferer = Callable[[Sequence[str], int, str], list[str]]
_VAE_SENTENCES = 5000  # of each domain


class PretrainedSystems:
    """Only the latest system is kept in memory."""

    def __init__(
        self,
        settings: PretrainedSettings,
        domains: Sequence[Domain],
        folder: Path,
        device: torch.device,
    ) -> None:
        self._settings, self._domains, self._folder, self._device = (
            settings,
            domains,
            folder,
            device,
        )
        self._latest: dict[tuple[str, int, float], Transferer] = {}
        claim_folder(folder, asdict(settings), ("*",))

    def transferer(self, system: str, seed: int, strength: float) -> Transferer:
        if (system, seed, strength) not in self._latest:
            self._latest.clear()
            self._latest[system, seed, strength] = self._make(system, seed, strength)
        return self._latest[system, seed, strength]

    def edit_run(self, system: str, seed: int) -> EditRun:
        trained = system if system in EDIT_VARIANTS else "matte-edit"
        base = EditSettings(
            backbone=self._settings.backbone, steps=self._settings.edit_steps, seed=seed
        )
        say(f"run: {(folder := self._folder / f'{trained}-seed{seed}')}")
        settings, features = replace(base, **EDIT_VARIANTS[trained]), self._folder / "features"
        run = train_edit(self._corpus, self._domains, folder, settings, self._device, features)
        return run.with_search(**EDIT_KNOBS.get(system, {}))

    def _make(self, system: str, seed: int, strength: float) -> Transferer:
        if system == "prompted":
            chat = Prompted(self._settings.chat_model, self._device)
            return lambda sources, target, _: chat.transfer(sources, target)
        if system in ("gpt2-ft", "optimus-style"):
            return self._vae(system, seed, strength)
        run = self.edit_run(system, seed)

        def transfer(sources: Sequence[str], target: int, domain: str) -> list[str]:
            if system == "swapper":
                return swap_words(run.model, run.fitted_style(SENTIMENTS[target], domain), sources)
            rewrites = run.explain(sources, to=SENTIMENTS[target], domain=domain, strength=strength)
            return [rewrite.output for rewrite in rewrites]

        return transfer

    def _vae(self, system: str, seed: int, strength: float) -> Transferer:
        settings, exemplars = self._settings, sentiment_exemplars(self._domains)
        corpus = [row.text for d in self._domains for row in pick(d.train(), _VAE_SENTENCES)]
        encoder = settings.vae_decoder if system == "gpt2-ft" else settings.vae_encoder
        vae = PretrainedVae(encoder, settings.vae_decoder, corpus, seed, self._device)
        say(f"run: {(path := self._folder / f'{system}-seed{seed}.safetensors')}")
        train_vae(vae, corpus, settings.vae_steps, seed, path)

        def transfer(sources: Sequence[str], target: int, domain: str) -> list[str]:
            require(domain in exemplars[target], f"{domain} has no {SENTIMENTS[target]} exemplars")
            return vae.transfer(sources, exemplars[target][domain], strength)

        return transfer

    @cached_property
    def _corpus(self) -> EditCorpus:
        return read_edit_corpus(self._domains, EditSettings.sample)
