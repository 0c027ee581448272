"""Domains and their splits, from DAST's layout or from a file for each domain."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from text_pipeline._data.lines import read_lines
from text_pipeline._data.sentences import SUFFIXES, Sentence, read_sentences
from theory_checks._common.errors import require

T = TypeVar("T")
Paths = str | Path | Sequence[str | Path]

MAX_DOMAINS = 100
_SPLITS = {"train": "train", "valid": "valid", "dev": "valid", "val": "valid", "test": "test"}
_NOT_DATA = ("readme", "license", "licence")
_HELD_OUT_SHARE, _MAX_HELD_OUT, _MIN_SENTENCES = 0.1, 2000, 20


@dataclass(frozen=True)
class Domain:
    """Files are read when a split is asked for. Splits go by position, never by label."""

    name: str
    files: dict[str, Path]
    references: tuple[Path, ...] = ()  # human rewrites, by the label of their source
    text_column: str | None = None

    def train(self) -> list[Sentence]:
        return self._read("train") if "valid" in self.files else self._own_split()[0]

    def valid(self) -> list[Sentence]:
        if "valid" not in self.files:
            return self._own_split()[1]
        return self._read("valid")[:: 2 if self._valid_is_test() else 1]

    def test(self) -> list[Sentence]:
        """Empty if there is no test set."""
        if self.references:  # DAST's Yelp test.txt is not the standard 1,000; these are
            return [source for source, _ in self.rewrites()]
        if "test" not in self.files:
            return []
        return self._read("test")[1::2] if self._valid_is_test() else self._read("test")

    def rewrites(self) -> list[tuple[Sentence, str]]:
        pairs = []
        for label, path in enumerate(self.references):
            for number, line in enumerate(read_lines(path), 1):
                if line.strip():
                    cells = [" ".join(cell.split()) for cell in line.split("\t") if cell.strip()]
                    require(len(cells) == 2, f"{path}, line {number} is not source<TAB>rewrite")
                    pairs.append((Sentence(cells[0], str(label), path, number), cells[1]))
        return pairs

    def _read(self, split: str) -> list[Sentence]:
        return read_sentences(self.files[split], self.text_column)

    def _valid_is_test(self) -> bool:
        """DAST ships one IMDB file as both. Each split then takes every other row."""
        if not {"valid", "test"} <= set(self.files):
            return False
        return [row.text for row in self._read("valid")] == [row.text for row in self._read("test")]

    def _own_split(self) -> tuple[list[Sentence], list[Sentence]]:
        rows = self._read("train")
        require(
            len(rows) >= _MIN_SENTENCES,
            f"{self.files['train']} has {len(rows)} sentence(s); a domain needs {_MIN_SENTENCES}",
        )
        held = set(pick(range(len(rows)), min(_MAX_HELD_OUT, round(_HELD_OUT_SHARE * len(rows)))))
        kept = [row for index, row in enumerate(rows) if index not in held]
        return kept, [rows[index] for index in sorted(held)]


def pick(items: Sequence[T], count: int) -> list[T]:
    """A fixed random choice of at most `count` items, in their own order."""
    chosen = random.Random(0).sample(range(len(items)), min(count, len(items)))
    return [items[index] for index in sorted(chosen)]


def find_domains(data: Paths, text_column: str | None = None) -> dict[str, Domain]:
    """The domains in these folders or files, by name in alphabetical order."""
    paths = [Path(path) for path in ([data] if isinstance(data, str | Path) else data)]
    files: dict[str, dict[str, Path]] = {}
    for name, split, path in (found for given in paths for found in _data_files(given)):
        other = files.setdefault(name, {}).setdefault(split, path)
        require(other == path, f"{other} and {path} are both the {split} file of '{name}'")
    require(
        files,
        f"{', '.join(map(str, paths))} holds no corpus: expected DOMAIN/train/train.txt, or a "
        f"file for each domain ({', '.join(SUFFIXES)})",
    )
    require(len(files) <= MAX_DOMAINS, f"{len(files)} domains pass the limit of {MAX_DOMAINS}")
    domains = {}
    for name, splits in sorted(files.items()):
        require("train" in splits, f"'{name}' has {next(iter(splits.values()))} but no train file")
        folder = splits["train"].parent.parent / "online-test"
        references = tuple(folder / f"reference.{label}" for label in (0, 1))
        in_dast = splits["train"].parent.name == "train" and all(map(Path.exists, references))
        domains[name] = Domain(name, splits, references if in_dast else (), text_column)
    return domains


def choose(kind: str, name: str, known: Sequence[str]) -> str:
    """The known name that the user means."""
    key = domain_key(name) if kind == "domain" else name.casefold()
    require(key in known, f"there is no {kind} {name!r}; choose from: {', '.join(known)}")
    return key


def domain_key(name: str) -> str:
    """DAST calls two of its folders filter_imdb and filter_yahoo."""
    return name.casefold().removeprefix("filter_")


def _data_files(path: Path) -> Iterator[tuple[str, str, Path]]:
    """(domain, split, file)."""
    require(path.exists(), f"{path} does not exist")
    if not path.is_dir():
        yield _own_file(path)
        return
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    dast = [
        (domain_key(folder.resolve().name), split, file)
        for folder in (path, *entries)
        for split in ("train", "valid", "test")
        if (file := folder / split / f"{split}.txt").is_file()
    ]
    yield from dast
    for entry in entries:
        is_data = entry.suffix.lower() in SUFFIXES and entry.stem.lower() not in _NOT_DATA
        if is_data and entry.is_file():
            yield _own_file(entry)


def _own_file(path: Path) -> tuple[str, str, Path]:
    """NAME.csv trains the domain NAME; NAME.valid.csv and NAME.test.csv are its other splits."""
    name, _, split = path.stem.casefold().rpartition(".")
    if split not in _SPLITS:
        return domain_key(path.stem), "train", path
    # A bare test.txt is the test set of its folder, and must not be trained on as a domain.
    return domain_key(name or path.resolve().parent.name), _SPLITS[split], path
