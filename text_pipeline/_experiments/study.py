"""A folder of runs, outputs and scores. Each is made when first needed, and then kept."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from identify._run_folder import claim_folder
from text_pipeline._data.corpus import Paths, find_domains, pick
from text_pipeline._data.outputs import Transfer, read_outputs
from text_pipeline._data.sentences import SENTIMENTS
from text_pipeline._experiments.kept import digest, kept_outputs, kept_scores
from text_pipeline._experiments.plan import COPY, EXPERIMENTS, PUBLISHED, SYSTEMS, Plan
from text_pipeline._experiments.pretrained_systems import PretrainedSystems
from text_pipeline._models.lstm.corpus import corpus_digest, read_corpus
from text_pipeline._models.lstm.precision import check_precision
from text_pipeline._models.lstm.run import LstmRun
from text_pipeline._models.lstm.train import train_on
from text_pipeline._scoring.alignment import check_alignment, source_key
from text_pipeline._scoring.scorer import Scorer, Scores
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import require
from theory_checks._common.log import say

_OUTPUTS = ("runs", "outputs", "scores", "pretrained", *(f"{name}.*" for name in EXPERIMENTS))


class Study:
    """`copies` holds each tested domain's sentences, as the system that changes nothing."""

    def __init__(
        self, plan: Plan, data: Paths, text_column: str | None, folder: Path, device: str
    ) -> None:
        self.plan, self.folder, self._device = plan, folder, choose_device(device)
        check_precision(plan.settings, self._device)
        self.domains = find_domains(data, text_column)
        self.copies = {
            name: [Transfer(row.text, row.text, 1 - row.sentiment()) for row in chosen]
            for name, domain in self.domains.items()
            if (chosen := pick(domain.test(), plan.test_sentences))
        }
        require(self.copies, "no domain has a test set; add labelled files named DOMAIN.test.csv")
        self._published = self._read_published(plan.published) if plan.published else {}
        self._corpus = read_corpus(list(self.domains.values()), plan.settings)
        identity = {
            "command": "text experiment",
            **{name: value for name, value in asdict(plan.settings).items() if name != "seed"},
            "data": corpus_digest(self._corpus),
            "test sentences": digest(self.copies),
        }
        claim_folder(folder, identity, _OUTPUTS)
        self._runs: dict[tuple[str, int], LstmRun] = {}
        self._scorers: dict[str, Scorer] = {}

    def lstm_run(self, system: str, seed: int) -> LstmRun:
        if (system, seed) not in self._runs:
            folder = self.folder / "runs" / f"{system}-seed{seed}"
            say(f"run: {folder}")
            settings = self.plan.settings_of(system, seed)
            train_on(self._corpus, list(self.domains.values()), folder, settings, self._device)
            self._runs[system, seed] = LstmRun(folder, device=self._device.type)
        return self._runs[system, seed]

    @cached_property
    def pretrained(self) -> PretrainedSystems:
        domains, folder = list(self.domains.values()), self.folder / "pretrained"
        return PretrainedSystems(self.plan.pretrained, domains, folder, self._device)

    def outputs(self, system: str, domain: str) -> dict[int | None, list[Transfer]]:
        """By seed, which is None for a system that is not trained here."""
        if system == COPY:
            return {None: self.copies[domain]}
        if system in PUBLISHED:
            rows = self._published.get((system, domain))
            return {None: rows} if rows else {}
        rows = self.copies[domain]
        return {seed: self.transfer(system, seed, domain, rows) for seed in self.plan.seed_numbers}

    def scorer(self, domain: str) -> Scorer:
        if domain not in self._scorers:
            self._scorers[domain] = Scorer(self.domains[domain], self.plan.judges, self._device)
        return self._scorers[domain]

    def score(self, rows: list[Transfer], domain: str) -> Scores:
        return kept_scores(self.folder, self.scorer(domain), rows, f"on {domain}")

    def transfer(
        self, system: str, seed: int, domain: str, rows: list[Transfer], suffix: str = ""
    ) -> list[Transfer]:
        """`suffix` tells the file of other `rows` from that of the test sentences."""
        strength = self.plan.strength
        name = f"{system}-seed{seed}-strength{strength:g}"
        path = self.folder / "outputs" / name / f"{domain}{suffix}.tsv"
        # Asked for even if the outputs exist, as that checks the settings that they were made with.
        pretrained = None if system in SYSTEMS else self.pretrained

        def transfer(sources: list[str], target: int) -> list[str]:
            if pretrained:
                return pretrained.transferer(system, seed, strength)(sources, target, domain)
            run = self.lstm_run(system, seed)
            return run.transfer(sources, to=SENTIMENTS[target], domain=domain, strength=strength)

        return kept_outputs(path, rows, transfer)

    def _read_published(self, folder: Path) -> dict[tuple[str, str], list[Transfer]]:
        found = {}
        for domain, copies in self.copies.items():
            tested = {source_key(row.source) for row in copies}
            for system in PUBLISHED:
                if (path := folder / domain / f"{system}.tsv").exists():
                    rows = read_outputs(path)
                    sources = check_alignment(path, rows, self.domains[domain], self.domains)
                    require(sources == "test", f"{path} does not hold {domain}'s whole test set")
                    found[system, domain] = [r for r in rows if source_key(r.source) in tested]
        require(found, f"{folder} holds no DOMAIN/SYSTEM.tsv for any of {', '.join(PUBLISHED)}")
        return found
