"""The data of a study: what is learned from, what is transferred, and what the judges learn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from text_pipeline._data.corpus import Domain, choose, pick
from text_pipeline._data.outputs import Transfer, read_output_table
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.tokens import source_key
from text_pipeline._experiments.names import PUBLISHED
from text_pipeline._experiments.plan import Plan
from text_pipeline._experiments.store import repr_digest
from text_pipeline._experiments.system import find_settings
from text_pipeline._experiments.systems._lstm import lstm_corpus
from text_pipeline._experiments.training_data import TrainingData
from text_pipeline._models.lstm.corpus import corpus_digest
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._scoring.alignment import align
from theory_checks._common.errors import require
from theory_checks._common.options import to_stored


class StudyData(ABC):
    """Attributes:
    tested: each domain's sentences to transfer, as the system that changes nothing gives them.
    published: outputs that were read from files, by system and domain.
    """

    training: TrainingData
    judged: Mapping[str, Domain]
    tested: Mapping[str, list[Transfer]]
    published: Mapping[tuple[str, str], list[Transfer]] = {}
    written: Sequence[str] = ()  # glob patterns of the files that `write` makes

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The settings in the folder's experiment.json, as release 0.1.0 wrote them."""

    def tested_in(self, domains: Sequence[str]) -> dict[str, list[Transfer]]:
        """Of these domains; if none is named, of all."""
        names = {choose("test domain", name, list(self.tested)) for name in domains}
        return {name: rows for name, rows in self.tested.items() if name in names or not names}

    def provenance(self) -> dict[str, Any]:
        """What later releases added to the folder's description."""
        return {}

    def write(self) -> None:  # noqa: B027 (it is optional)
        """Called once the folder is claimed."""

    def outputs_file(self, system: str, seed: int, strength: float, part: str) -> Path:
        """Within the folder's outputs/. `part` is a domain, or names other sentences of one."""
        return Path(f"{system}-seed{seed}-strength{strength:g}", f"{part}.tsv")


class DomainData(StudyData):
    """Domains as their files give them."""

    def __init__(self, domains: Mapping[str, Domain], plan: Plan) -> None:
        self.training, self.judged = TrainingData(list(domains.values())), domains
        self._settings = find_settings(plan.settings, TextSettings)
        self.tested = {
            name: as_copies(chosen)
            for name, domain in domains.items()
            if (chosen := pick(domain.test(), plan.test_sentences))
        }
        require(self.tested, "no domain has a test set; add labelled files named DOMAIN.test.csv")
        if plan.published:
            self.published = self._read_published(plan.published)

    def identity(self) -> dict[str, Any]:
        return {
            "command": "text experiment",
            **without_seed(self._settings),
            "data": corpus_digest(lstm_corpus(self.training, self._settings)),
            "test sentences": repr_digest(self.tested),
        }

    def provenance(self) -> dict[str, Any]:
        return {"digest of sentences and labels": self.training.digest()}

    def _read_published(self, folder: Path) -> dict[tuple[str, str], list[Transfer]]:
        found = {}
        for system in PUBLISHED:
            for domain, copies in self.tested.items():
                path = folder / domain / f"{system}.tsv"
                if path.exists():
                    tested = {source_key(row.source) for row in copies}
                    rows = self._whole_test_set(path, self.judged[domain])
                    found[system, domain] = [r for r in rows if source_key(r.source) in tested]
        require(found, f"{folder} holds no DOMAIN/SYSTEM.tsv for any of {', '.join(PUBLISHED)}")
        return found

    def _whole_test_set(self, path: Path, domain: Domain) -> list[Transfer]:
        read = read_output_table(path).transfers(domain.columns.labels)
        rows, sources = align(path, read, domain, self.judged)
        require(sources == "test", f"{path} does not hold {domain.name}'s whole test set")
        return rows


def as_copies(sentences: Sequence[Sentence]) -> list[Transfer]:
    """Each is to be given the other label's style."""
    return [Transfer(row.text, row.text, 1 - row.sentiment()) for row in sentences]


def without_seed(settings: Any) -> dict[str, Any]:
    """A folder holds many seeds."""
    return {name: value for name, value in to_stored(settings).items() if name != "seed"}
