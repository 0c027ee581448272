"""What the experiments with confounders compare, and on what budget."""

from dataclasses import dataclass
from typing import Literal, get_args

from text_pipeline._models.confounders.settings import ConfounderSettings, Method
from text_pipeline._scoring.settings import Judges
from theory_checks._common.options import option, validate_options

CONFOUNDED_EXPERIMENTS = ("punctuation", "categories")
METHODS: tuple[Method, ...] = get_args(Method)
CONFOUNDED_SYSTEMS = (*METHODS, "krishna", "matte-edit")


@dataclass(frozen=True, kw_only=True)
class BaselineSettings:
    paraphraser: str = option("google/flan-t5-small", "of krishna, and its inverse models' start")
    paraphrased: int = option(1000, "sentences of a group that train its inverse model", low=1)
    edit_sentences: int = option(3000, "that matte-edit's backbone reads, in all", low=100)
    edit_steps: int = option(200, "matte-edit's training steps", low=1)

    def __post_init__(self) -> None:
        validate_options(self)


@dataclass(frozen=True, kw_only=True)
class ConfoundedPlan:
    settings: ConfounderSettings
    baselines: BaselineSettings
    judges: Judges
    only: tuple[str, ...]
    seeds: int = option(1, "counted from --seed", low=1, high=100)
    split: Literal["test", "valid"] = option("test", "choose settings on valid")
    test_sentences: int = option(1000, "that are transferred", low=10)

    def __post_init__(self) -> None:
        validate_options(self)

    @property
    def seed_numbers(self) -> range:
        return range(self.settings.seed, self.settings.seed + self.seeds)

    @property
    def systems(self) -> list[str]:
        return [system for system in CONFOUNDED_SYSTEMS if system in self.only]
