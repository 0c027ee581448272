"""Which models judge, and where the trained judge is kept."""

import os
from dataclasses import dataclass
from pathlib import Path

from theory_checks._common.errors import require
from theory_checks._common.options import option


@dataclass(frozen=True, kw_only=True)
class Judges:
    """Without `pretrained`, nothing is downloaded and the scores that need a model are None."""

    pretrained: bool = True
    clean: bool = False  # whether to add the clean-transfer rate
    sentiment_model: str = option(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "the independent judge, by name or folder",
    )
    language_model: str = option("openai-community/gpt2", "for perplexity, by name or folder")
    embedding_model: str = option(
        "sentence-transformers/all-MiniLM-L12-v2", "for preservation, by name or folder"
    )
    cache: str | None = option(
        None, "folder of the trained CNN judges (default: matte-testbed in the user's cache)"
    )

    def __post_init__(self) -> None:
        require(
            self.pretrained or not self.clean, "the clean-transfer rate needs the pretrained judges"
        )

    @property
    def cache_folder(self) -> Path:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        return Path(self.cache) if self.cache else Path(home, "matte-testbed")
