"""What release 0.1.0 left in an experiment's pretrained/, under one description for all of it."""

from pathlib import Path

from text_pipeline._baselines.settings import PretrainedSettings
from text_pipeline._experiments.system import Setup
from theory_checks._common.folders import read_description
from theory_checks._common.options import from_stored

PRETRAINED = "pretrained"


def had_same(setup: Setup, *fields: str) -> bool:
    """Whether that release worked in this folder, with today's values of these settings."""
    description = read_description(setup.root / PRETRAINED)
    if description is None:
        return False
    then = from_stored(PretrainedSettings, description["settings"])
    now = setup.settings_of(PretrainedSettings)
    return all(getattr(then, field) == getattr(now, field) for field in fields)


def adopt(old: Path, new: Path) -> None:
    """Move its work to a place that is named by what made it."""
    if old.exists() and not new.exists():
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
