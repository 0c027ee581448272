"""From a corpus to a finished run, of any model."""

from pathlib import Path
from typing import Any

from text_pipeline._core.model import DEFAULT_MODEL, Model, load_model, model_with
from text_pipeline._core.run import Run
from text_pipeline._core.training import train_model
from text_pipeline._data.columns import Columns, as_columns
from text_pipeline._data.corpus import Paths, find_domains
from theory_checks._common.devices import choose_device


def train(
    data: Paths,
    out: str | Path,
    settings: Any = None,
    *,
    model: Model | None = None,
    text_column: str | None = None,
    columns: Columns | None = None,
    device: str = "auto",
) -> Run:
    """Train a text model without labels, or go on from where the same call stopped.

    Args:
        data: a folder in DAST's layout, a file for each domain, or a folder of such files.
            Labels, if there are any, give the run its first two styles after training.
        out: the run's folder. One that holds a run with other settings or data is refused.
        settings: `EditSettings` for matte-edit, the default; `TextSettings` for the paper's models.
        model: a built-in model's name, or your own `ModelSpec` as a class or "module:Name".
            Without it, the type of `settings` tells the model.
        text_column: where a table has its sentences; short for `Columns(text=...)`.
        columns: how to read tables.
        device: "cpu", "cuda" or "auto".

    >>> import tempfile
    >>> from text_pipeline import TextSettings
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     corpus = Path(folder, "cafe.txt")
    ...     _ = corpus.write_text("the soup was cold .\\nwe loved the cake .\\n" * 20)
    ...     train(corpus, Path(folder, "run"), TextSettings.preset("tiny", steps=2)).domains
    ['cafe']
    """
    if model is None and settings is not None:
        spec = model_with(settings)
    else:
        spec = load_model(model or DEFAULT_MODEL)
    if settings is None:
        settings = spec.default_settings()
    target, domains = choose_device(device), find_domains(data, as_columns(columns, text_column))
    return train_model(spec, list(domains.values()), Path(out), settings, target)
