"""Writing a built-in corpus without harm to what a folder already holds."""

from collections.abc import Mapping
from pathlib import Path

from theory_checks._common.errors import require
from theory_checks._common.files import write_text


def write_corpus(files: Mapping[Path, str]) -> None:
    for path, text in files.items():
        require(
            not path.exists() or path.read_bytes() == text.encode(),
            f"{path} exists and is not the built-in corpus's file; choose another folder",
        )
    for path, text in files.items():
        write_text(path, text)
