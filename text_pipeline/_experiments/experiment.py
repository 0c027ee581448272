"""What a named experiment is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from text_pipeline._data.columns import Columns
from text_pipeline._data.corpus import find_domains
from text_pipeline._experiments.names import EXPERIMENTS
from text_pipeline._experiments.plan import Plan
from text_pipeline._experiments.report import Report
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.study_data import DomainData, StudyData
from text_pipeline._experiments.system import System
from theory_checks._common.errors import require


@dataclass(frozen=True, kw_only=True)
class TextExperiment:
    """A table or figure. Those that are given one folder share their runs, outputs and scores.

    Attributes:
        report: makes it from the study and the systems to compare.
        systems: the names of those that are compared by default.
        pretrained_systems: those that --with-pretrained adds.
        takes_any_system: False if `report` works with these systems alone.
        settings: objects that replace their classes' defaults.
    """

    report: Callable[[Study, Sequence[System]], Report]
    systems: Sequence[str] = ()
    pretrained_systems: Sequence[str] = ()
    takes_any_system: bool = True
    settings: Sequence[Any] = ()

    @property
    def listed_systems(self) -> list[str]:
        return [*self.systems, *self.pretrained_systems]

    def read_data(
        self, paths: Sequence[Path], columns: Columns, plan: Plan, folder: Path
    ) -> StudyData:
        require(plan.split == "test", "only an experiment with confounders takes a split")
        return DomainData(find_domains(paths, columns), plan)


def load_experiment(name: str) -> TextExperiment:
    found = EXPERIMENTS.load(name)
    require(isinstance(found, TextExperiment), f"the experiment {name} is not a TextExperiment")
    return found
