"""The origins' files on this machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from text_pipeline._data.fetch import Download, checked_address, download_missing
from text_pipeline._data.laptop.origins import Origin
from text_pipeline._data.lines import read_lines


@dataclass(frozen=True)
class Sources:
    folder: Path
    origins: Mapping[str, Origin]

    def download(self, url: str) -> None:
        root = checked_address(url)
        files = [
            Download(
                f"{root}/{one.place(path)}", self.folder / one.place(path), pinned, one.repository
            )
            for one in self.origins.values()
            for path, pinned in one.blob_ids.items()
        ]
        download_missing(files)

    def lines(self, origin: str, path: str) -> list[str]:
        return read_lines(self.folder / self.origins[origin].place(path))
