"""From a corpus to a finished run, of the model that the settings describe."""

from pathlib import Path

from text_pipeline._core.run import Run
from text_pipeline._data.corpus import Paths, find_domains
from text_pipeline._models.lstm.corpus import read_corpus
from text_pipeline._models.lstm.precision import check_precision
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.train import train_on
from text_pipeline._models.matte_edit.corpus import read_edit_corpus
from text_pipeline._models.matte_edit.settings import EditSettings
from text_pipeline._models.matte_edit.train import train_edit
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import require


def train(
    data: Paths,
    out: str | Path,
    settings: EditSettings | TextSettings | None = None,
    *,
    text_column: str | None = None,
    device: str = "auto",
) -> Run:
    """Train into the folder `out`, or go on from where an earlier call stopped."""
    target, domains = choose_device(device), list(find_domains(data, text_column).values())
    require(Path(out).is_dir() or not Path(out).exists(), f"{out} is a file, not a folder")
    if isinstance(settings, TextSettings):
        check_precision(settings, target)
        train_on(read_corpus(domains, settings), domains, Path(out), settings, target)
        return Run(out, device=device)
    settings = settings or EditSettings()
    corpus = read_edit_corpus(domains, settings.sample)
    return train_edit(corpus, domains, Path(out), settings, target)
