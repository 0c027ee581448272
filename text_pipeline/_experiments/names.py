"""Where systems and experiments are found. Nothing here imports PyTorch."""

from text_pipeline._core.model import MODELS
from theory_checks._common.registry import Registry

COPY = "copy"  # the row that changes nothing
PUBLISHED = ("human", "b-gst", "cp-g")  # the rows that are read from their authors' files

SYSTEMS = Registry("system", "text_pipeline._experiments.systems", "SYSTEM")
EXPERIMENTS = Registry(
    "experiment",
    "text_pipeline._experiments.named",
    "EXPERIMENT",
    first=("table2", "ablation", "table9", "table10", "figure4", "figure5", "figure6"),
)
_MODEL_FAMILIES = ("lstm", "confounders")  # each of their members is a system


def system_names() -> tuple[str, ...]:
    """A text model is a system too, with no file of its own among them."""
    models = [name for name in MODELS.names() if name not in _MODEL_FAMILIES]
    return tuple(sorted({*SYSTEMS.names(), *models}))


def file_stem(name: str) -> str:
    """Windows allows no colon in a file's name."""
    return name.replace(":", ".")
