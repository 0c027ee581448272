"""A trained transfer model M, and its files. docs/formats.md describes them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from text_pipeline._core.checkpoint import write_tensors
from text_pipeline._core.run import Edit, Rewrite, Run, check_lines
from text_pipeline._core.run_folder import MODEL, RUN_FORMAT, WEIGHTS
from text_pipeline._data.encoded import Vocabulary
from text_pipeline._data.spans import Word, find_words, split_sentences
from text_pipeline._data.surface import applied, replacement
from text_pipeline._models.confounders.corpus import Groups
from text_pipeline._models.confounders.network import DIM, Rewriter
from text_pipeline._models.confounders.settings import GROUPS, KIND, ConfounderSettings
from text_pipeline._models.lstm.settings import check_strength
from text_pipeline._models.matte_edit.corpus import LONGEST
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import InputError
from theory_checks._common.files import write_json
from theory_checks._common.log import progress_lines, say

_BATCH = 128
_LEAST_CHANGED = 0.2  # words a sentence
_NO_EDIT = "the model kept every word"
_TITLES = {"style": "C_s, the style to change", "orthogonal": "C_o, what is kept"}


class ConfounderRun(Run):
    """`domains` names the corpora that it was trained on."""

    def __init__(self, folder: str | Path, *, device: str = "auto") -> None:
        super().__init__(folder)
        self._device = choose_device(device)
        try:
            self.settings = ConfounderSettings(**self._stored["settings"])
            self._vocabulary = Vocabulary(self._stored["vocabulary"])
            self._reliance = self._stored["reliance"]
            self._rewriter = Rewriter(torch.zeros(len(self._vocabulary), DIM))
            weights = safetensors.torch.load((self.folder / WEIGHTS).read_bytes())
            self._rewriter.load_state_dict(weights)
        except (KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise InputError(f"the model in {folder} is damaged: {error!r:.200}") from None
        self._rewriter.to(self._device).eval()

    @property
    def styles(self) -> list[str]:
        return list(GROUPS)

    @property
    def warnings(self) -> list[str]:
        if self.log[-1]["changed"] >= _LEAST_CHANGED:
            return []
        return ["M has learned to copy its input; train again with a higher --lambda-style"]

    def explain(
        self, sentences: Sequence[str], *, to: str, domain: str | None = None, strength: float = 1.0
    ) -> list[Rewrite]:
        check_strength(strength)
        check_lines(sentences)
        target, lines = GROUPS.index(self._style(to)), list(sentences)
        if domain and lines:
            say(
                f"warning: this model treats all text alike, so the domain {domain!r} has no effect"
            )
        parts = [
            (number, words)
            for number, line in enumerate(lines)
            for words in split_sentences(find_words(line), LONGEST)
        ]
        edits: list[list[Edit]] = [[] for _ in lines]
        for row, at, key in self._changes([words for _, words in parts], target, strength):
            number, words = parts[row]
            edits[number].append(replacement(lines[number], words, at, key))
        return [
            Rewrite(applied(line, found), found, _NO_EDIT * bool(line.strip() and not found))
            for line, found in zip(lines, map(sorted, edits), strict=True)
        ]

    def add_style(
        self,
        name: str,
        exemplars: Sequence[str],
        *,
        domain: str | None = None,
        opposite: Sequence[str] = (),
    ) -> None:
        raise InputError(f"{self.folder} knows the styles a and b alone; train another for others")

    def reliance_in_words(self) -> str:
        titles = {"style": "the ERM classifier"} if self.settings.method == "erm" else _TITLES
        return "\n".join(
            f"{titles[name]}, for group {group}: "
            + ", ".join(f"{word} {abs(weight):.1f}" for word, weight in words)
            for name, sides in self._reliance.items()
            for group, words in sides.items()
        )

    def _changes(
        self, sentences: Sequence[Sequence[Word]], target: int, strength: float
    ) -> Iterator[tuple[int, int, str]]:
        """(sentence, place, new word)."""
        encoded = self._vocabulary.encode([word.key for word in words] for words in sentences)
        batches, progress = encoded.batches(_BATCH), progress_lines("transferring")
        for index, rows in enumerate(batches):
            words = torch.from_numpy(encoded.matrix(rows)).to(self._device)
            new = self._rewriter.rewrite(words, words.new_full((len(rows),), target), strength)
            for row, at in (new != words).nonzero().tolist():
                yield rows[row], at, self._vocabulary.words[new[row, at]]
            progress(index / len(batches))


def save_run(
    folder: Path,
    rewriter: Rewriter,
    groups: Groups,
    settings: ConfounderSettings,
    training: dict[str, Any],
    reliance: dict[str, Any],
) -> None:
    """model.json goes last: it marks the run as finished."""
    write_tensors(folder / WEIGHTS, rewriter.state_dict(), {"run_format": str(RUN_FORMAT)})
    description = {"format": RUN_FORMAT, "kind": KIND, "settings": asdict(settings)}
    description |= {"domains": groups.names, "groups": [GROUPS[label] for label in groups.labels]}
    description |= {"training": training, "reliance": reliance}
    write_json(folder / MODEL, description | {"vocabulary": groups.vocabulary.words})
