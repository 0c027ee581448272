"""What a compared system may learn from."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from text_pipeline._core.run_folder import digest_of
from text_pipeline._data.corpus import Domain
from text_pipeline._data.exemplars import Exemplars, sentiment_exemplars
from text_pipeline._data.sentences import Sentence
from theory_checks._common.errors import require

T = TypeVar("T")


class TrainingData:
    """The training and validation text of an experiment. A label is 0 or 1.

    Attributes:
        styles: the name of each label's style, such as ("negative", "positive").
        domains: for the built-in models, which read the files themselves.
        groups: in an experiment with confounders, the files of each label's corpora.
    """

    def __init__(
        self, domains: Sequence[Domain], groups: Sequence[Sequence[Path]] | None = None
    ) -> None:
        self.domains, self.groups = list(domains), groups
        self.styles = tuple(domains[0].columns.styles)
        self._shared: dict[Hashable, Any] = {}

    def sentences(self) -> dict[str, list[str]]:
        """Each domain's training sentences, without labels."""
        return {name: [row.text for row in rows] for name, rows in self._train.items()}

    def labelled(self, label: int) -> dict[str, list[str]]:
        """The training sentences of one style, by domain or, with confounders, by corpus."""
        if self.groups:
            return {
                path.stem: path.read_text(encoding="utf-8").splitlines()
                for path in self.groups[label]
            }
        found = {}
        for name, rows in self._train.items():
            if texts := [row.text for row in rows if row.label and row.sentiment() == label]:
                found[name] = texts
        require(found, f"no training sentence is labelled {self.styles[label]}")
        return found

    def exemplars(self, label: int, domain: str) -> list[str]:
        """Up to 100 validation sentences of one style: all the labels that MATTE is given."""
        found = self._exemplars[label]
        require(domain in found, f"{domain} has no {self.styles[label]} exemplars")
        return list(found[domain])

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, made once for all the systems that ask with this key."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def digest(self) -> str:
        """Of every sentence and label."""
        splits = [
            [domain.name, [(row.text, row.label) for row in rows]]
            for domain in self.domains
            for rows in (self._train[domain.name], domain.valid())
        ]
        return digest_of([self.styles, splits])

    @cached_property
    def _train(self) -> Mapping[str, list[Sentence]]:
        return {domain.name: domain.train() for domain in self.domains}

    @cached_property
    def _exemplars(self) -> list[Exemplars]:
        return sentiment_exemplars(self.domains)
