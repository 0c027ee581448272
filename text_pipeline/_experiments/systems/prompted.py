"""A small instruction model that is shown four model-written examples (the paper's section 6.3)."""

from collections.abc import Mapping, Sequence
from typing import Any

from text_pipeline._baselines.prompted import Prompted
from text_pipeline._baselines.settings import PretrainedSettings
from text_pipeline._core.pretrained import model_revision
from text_pipeline._data.labels import SENTIMENTS
from text_pipeline._experiments.system import Setup, System, system_revision
from text_pipeline._experiments.systems._released import had_same
from theory_checks._common.errors import require


class PromptedSystem(System):
    has_seed = False

    def identity(self, setup: Setup) -> Mapping[str, Any]:
        require(
            setup.data.styles == tuple(SENTIMENTS),
            f"prompted asks for a change of sentiment, not from {' to '.join(setup.data.styles)}",
        )
        name = setup.settings_of(PretrainedSettings).chat_model
        return {"model": f"{name}@{model_revision(name)}"}

    def is_version_1(self, setup: Setup) -> bool:
        return system_revision(self) == 1 and had_same(setup, "chat_model")

    def fit(self, setup: Setup) -> None:
        self._chat = Prompted(setup.settings_of(PretrainedSettings).chat_model, setup.device)

    def transfer(
        self, sources: Sequence[str], *, target: int, domain: str, strength: float
    ) -> list[str]:
        return self._chat.transfer(sources, target)


SYSTEM = PromptedSystem()
