"""The finished parts of a long transfer, from which the same request goes on."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from text_pipeline._core.rewrites import Rewrite, rated
from text_pipeline._core.run_folder import digest_of
from text_pipeline._core.tensor_files import damaged
from text_pipeline._data.surface import Edit
from theory_checks._common.errors import require
from theory_checks._common.files import read_stamped, write_json

PART_FORMAT = 1
_NAME_LENGTH = 20


class SavedRewrites:
    """A file is named by all that decides its rewrites, so a stale one is never found.

    Args:
        origin: what decides them beside the lines, as JSON values.
    """

    def __init__(self, folder: Path, origin: Any) -> None:
        folder.mkdir(parents=True, exist_ok=True)  # so that a bad path is refused before the work
        self._folder, self._origin = folder, origin

    def read_or_make(
        self, lines: Sequence[str], make: Callable[[], list[Rewrite]]
    ) -> list[Rewrite]:
        name = digest_of([PART_FORMAT, self._origin, list(lines)])[:_NAME_LENGTH]
        path = self._folder / f"part-{name}.json"
        if not path.exists():
            rows = [one._asdict() | {"confidence": one.confidence} for one in make()]
            write_json(path, {"format": PART_FORMAT, "rewrites": rows})
        with damaged(path, "delete it"):
            rows = read_stamped(path, PART_FORMAT)["rewrites"]
            require(len(rows) == len(lines), f"{path} lacks some lines; delete it")
            return list(map(_rewrite_of, rows))


def _rewrite_of(row: dict[str, Any]) -> Rewrite:
    rewrite = Rewrite(row["output"], [Edit(*edit) for edit in row["edits"]], row["note"])
    return rewrite if row["confidence"] is None else rated(rewrite, row["confidence"])
