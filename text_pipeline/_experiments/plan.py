"""Which systems each of the paper's experiments compares."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from text_pipeline._baselines.settings import PretrainedSettings
from text_pipeline._core.requests import check_strength
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.matte_edit.settings import EditSettings
from text_pipeline._scoring.settings import Judges
from theory_checks._common.errors import require

# A system is a model with these changes to the settings.
SYSTEMS: dict[str, dict[str, Any]] = {
    **{name: {"model": name} for name in ("beta-vae", "joint-train", "cpvae", "indep")},
    "causal-dep": {"model": "causal-dep"},
    "with-sparsity": {"lambda_partial": 0, "lambda_mask": 0},
    "with-partial": {"lambda_mask": 0},
    "matte": {},
    "sparsity-x10": {},
    "sparsity-x100": {},
}
SPARSITY_FACTORS = {"matte": 1, "sparsity-x10": 10, "sparsity-x100": 100}
# matte-edit with these changes to its settings, or to its search alone.
EDIT_VARIANTS: dict[str, dict[str, Any]] = {
    "matte-edit": {},
    "edit-no-flow": {"flow": "standard"},
    "edit-no-domain": {"domain_embedding": "shared"},
    "edit-no-penalties": {"lambda_sparsity": 0, "lambda_partial": 0},
    "edit-penalties-x10": {
        "lambda_sparsity": 10 * EditSettings.lambda_sparsity,
        "lambda_partial": 10 * EditSettings.lambda_partial,
    },
}
EDIT_KNOBS: dict[str, dict[str, Any]] = {
    "edit-no-intervention": {"push": 0.0},
    "edit-no-proofreader": {"flaws": 0.0},
}
_PRETRAINED_ROWS = ("gpt2-ft", "optimus-style", "prompted", "swapper", "matte-edit")
PRETRAINED = tuple(dict.fromkeys([*_PRETRAINED_ROWS, *EDIT_VARIANTS, *EDIT_KNOBS]))
PUBLISHED = ("human", "b-gst", "cp-g")
COPY = "copy"

_COMPARED = ("beta-vae", "joint-train", "cpvae", "matte")
EXPERIMENTS = {
    "table2": (*_COMPARED, *_PRETRAINED_ROWS),
    "ablation": ("cpvae", "indep", "causal-dep", "with-sparsity", "with-partial", "matte"),
    "table9": (*_COMPARED, *_PRETRAINED_ROWS),
    "table10": (*_COMPARED, *_PRETRAINED_ROWS),
    "figure4": ("matte",),
    "figure5": ("cpvae", "matte"),
    "figure6": tuple(SPARSITY_FACTORS),
    "edit-ablation": (*EDIT_VARIANTS, *EDIT_KNOBS),
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: TextSettings
    pretrained: PretrainedSettings
    judges: Judges
    seeds: int
    only: tuple[str, ...]
    published: Path | None
    test_sentences: int
    strength: float

    def __post_init__(self) -> None:
        require(1 <= self.seeds <= 100, f"seeds must be from 1 to 100, not {self.seeds}")
        require(self.test_sentences >= 10, "test-sentences must be at least 10")
        check_strength(self.strength)
        require(not self.published or self.published.is_dir(), f"{self.published} is no folder")

    @property
    def seed_numbers(self) -> range:
        return range(self.settings.seed, self.settings.seed + self.seeds)

    def systems(self, experiment: str) -> list[str]:
        return [system for system in EXPERIMENTS[experiment] if system in self.only]

    def settings_of(self, system: str, seed: int) -> TextSettings:
        sparsity = self.settings.lambda_sparsity * SPARSITY_FACTORS.get(system, 1)
        return replace(self.settings, seed=seed, lambda_sparsity=sparsity, **SYSTEMS[system])
