"""What every trained run can do, whichever model it holds."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from text_pipeline._core import run_folder
from text_pipeline._data.corpus import choose
from text_pipeline._data.tokens import tokenise
from text_pipeline._models.lstm.adaptation import Adaptation
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import say

MAX_LINE_CHARACTERS = 20_000
# By the `kind` in model.json. Imported when needed, as each imports this module.
_CLASSES = {
    "lstm": ("text_pipeline._models.lstm.run", "LstmRun"),
    "matte-edit": ("text_pipeline._models.matte_edit.run", "EditRun"),
    "confounders": ("text_pipeline._models.confounders.run", "ConfounderRun"),
}
_LINES_NAMED = 20


class Edit(NamedTuple):
    """`source[start:end]`, which is `old`, became `new`."""

    start: int
    end: int
    old: str
    new: str


class Rewrite(NamedTuple):
    """`note` says why there are no edits, or that they may fall short; otherwise it is empty."""

    output: str
    edits: list[Edit]
    note: str


class Run:
    """`Run(folder).transfer(["The soup was cold."], to="positive")`.

    Like `pathlib.Path`, it gives an instance of the subclass that fits.
    """

    settings: Any

    def __new__(cls, folder: str | Path, *, device: str = "auto") -> "Run":
        if cls is not Run:
            return super().__new__(cls)
        kind = run_folder.read_description(Path(folder)).get("kind", "lstm")
        require(kind in list(_CLASSES), f"{folder} holds a {kind} model, which this release lacks")
        module, name = _CLASSES[kind]
        return super().__new__(getattr(import_module(module), name))

    def __init__(self, folder: str | Path, *, device: str = "auto") -> None:
        self.folder = Path(folder)
        self._stored = run_folder.read_description(self.folder)
        self.domains: list[str] = self._stored["domains"]
        self.log: list[dict[str, float]] = self._stored["training"]["log"]
        self._styles = run_folder.read_entries(self.folder, "style", "exemplars")

    @property
    def styles(self) -> list[str]:
        return list(self._styles)

    @property
    def warnings(self) -> list[str]:
        """Signs that training went wrong."""
        return []

    def transfer(
        self, sentences: Sequence[str], *, to: str, domain: str | None = None, strength: float = 1.0
    ) -> list[str]:
        """One output for each input. One that is returned unchanged gets a warning."""
        rewrites = self.explain(sentences, to=to, domain=domain, strength=strength)
        _say_notes(rewrites)
        return [one.output for one in rewrites]

    def explain(
        self, sentences: Sequence[str], *, to: str, domain: str | None = None, strength: float = 1.0
    ) -> list[Rewrite]:
        """As `transfer`, with the spans that were edited."""
        raise InputError(f"{self.folder} rewrites whole sentences; it has no spans to show")

    def add_style(
        self,
        name: str,
        exemplars: Sequence[str],
        *,
        domain: str | None = None,
        opposite: Sequence[str] = (),
    ) -> None:
        """Store a style. `opposite` are sentences that lack it; both are from `domain`."""
        raise NotImplementedError

    def adapt(self, domain: str, sentences: Sequence[str]) -> Adaptation:
        """Learn and store a new domain's embedding from unlabelled text. Nothing else changes."""
        raise InputError(f"{self.folder} cannot add a domain; transfer without naming one instead")

    def _style(self, name: str) -> str:
        require(self.styles, f"{self.folder} has no styles; add one with the style command")
        return choose("style", name, self.styles)


def _say_notes(rewrites: Sequence[Rewrite]) -> None:
    """Each note is said once, with the lines that it concerns."""
    for note, edited in sorted({(one.note, bool(one.edits)) for one in rewrites if one.note}):
        lines = [str(number) for number, one in enumerate(rewrites, 1) if one.note == note]
        more = f" and {len(lines) - _LINES_NAMED:,} more" * (len(lines) > _LINES_NAMED)
        outcome = "" if edited else "unchanged, as "
        say(f"warning: line(s) {', '.join(lines[:_LINES_NAMED])}{more}: {outcome}{note}")


def check_lines(lines: Sequence[str]) -> None:
    require(not isinstance(lines, str), "give a list of sentences, not one string")
    for number, line in enumerate(lines, 1):
        require(isinstance(line, str), f"line {number} is {line!r:.40}, not text")
        require(
            len(line) <= MAX_LINE_CHARACTERS,
            f"line {number} passes the limit of {MAX_LINE_CHARACTERS:,} characters",
        )


def filled(sentences: Sequence[str]) -> list[str]:
    check_lines(sentences)
    kept = [sentence for sentence in sentences if tokenise(sentence)]
    require(kept, "there are no sentences")
    return kept
