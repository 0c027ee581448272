"""The folder of an experiment with confounders: its data, runs and outputs, each made once."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path

import torch

from identify._run_folder import claim_folder
from text_pipeline._baselines.paraphrase import Seq2Seq
from text_pipeline._core.run import Run
from text_pipeline._data.corpus import Domain, find_domains, pick
from text_pipeline._data.exemplars import EXEMPLARS
from text_pipeline._data.outputs import Transfer
from text_pipeline._experiments.confounded_plan import METHODS, ConfoundedPlan
from text_pipeline._experiments.confounded_tasks import Labelled, Task
from text_pipeline._experiments.kept import Transferer, digest, kept_outputs
from text_pipeline._models.confounders.corpus import Groups, read_groups
from text_pipeline._models.confounders.settings import GROUPS
from text_pipeline._models.confounders.train import train_on_groups
from text_pipeline._models.matte_edit.corpus import read_edit_corpus
from text_pipeline._models.matte_edit.settings import EditSettings
from text_pipeline._models.matte_edit.train import train_edit
from text_pipeline._scoring.scorer import Scorer
from theory_checks._common.files import write_text
from theory_checks._common.log import say


class ConfoundedStudy:
    """`copies` and `crossed` are the held-out sentences, as the system that changes nothing."""

    def __init__(
        self, plan: ConfoundedPlan, task: Task, folder: Path, device: torch.device
    ) -> None:
        self.plan, self.task, self.folder, self._device = plan, task, folder, device
        self.copies, self.crossed = (
            [Transfer(text, text, 1 - label) for text, label in pick(rows, plan.test_sentences)]
            for rows in (task.tested, task.crossed)
        )
        identity = {
            "command": f"text experiment {task.name}",
            **{name: value for name, value in asdict(plan.settings).items() if name != "seed"},
            **asdict(plan.baselines),
            "data": digest([task.designs, task.judge]),
            "test sentences": digest(self.copies),
        }
        outputs = ("data", "runs", "outputs", "scores", f"{task.name}.*")
        claim_folder(folder, identity, outputs)
        self._corpora = next(iter(task.designs.values()))
        self.groups = [self._write_groups(number) for number in range(len(task.designs))]
        self.run = cache(self._run)

    @cached_property
    def scorer(self) -> Scorer:
        folder = self.folder / "data" / "judge"
        for split, rows in self.task.judge.items():
            lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)
            write_text(folder / f"{self.task.name}.{split}.jsonl", "".join(lines))
        judges = replace(self.plan.judges, labels_mean="sentiment")
        return Scorer(find_domains(folder)[self.task.name], judges, self._device)

    def outputs(self, system: str, seed: int) -> list[Transfer]:
        def transfer(sources: list[str], target: int) -> list[str]:
            if system == "krishna":
                return self._by_paraphrase(sources, target, seed)
            return self.transferer(system, seed)(sources, target)

        path = self.folder / "outputs" / f"{system}-seed{seed}.tsv"
        return kept_outputs(path, self.copies, transfer)

    def transferer(self, system: str, seed: int, strength: float = 1) -> Transferer:
        run = self.run(system, seed)
        return lambda sources, target: [
            one.output for one in run.explain(sources, to=GROUPS[target], strength=strength)
        ]

    def _run(self, system: str, seed: int) -> Run:
        say(f"run: {(folder := self.folder / 'runs' / f'{system}-seed{seed}')}")
        for method in METHODS:
            if method == system:
                settings = replace(self.plan.settings, method=method, seed=seed)
                warm_start = folder.with_name(f"warm-start-seed{seed}")
                return train_on_groups(self.groups[0], folder, settings, self._device, warm_start)
        return self._edit_run(folder, seed)

    def _edit_run(self, folder: Path, seed: int) -> Run:
        """The corpora are its domains, and each gives a like share of its group's exemplars."""
        budget = self.plan.baselines
        domains = [Domain(name, {"train": self._file(0, name)}) for name in self._corpora]
        settings = EditSettings(
            backbone=self.plan.settings.backbone,
            seed=seed,
            sample=max(15, budget.edit_sentences // len(domains)),
            views=1,
            spoilt=budget.edit_sentences // 2,
            steps=budget.edit_steps,
        )
        corpus = read_edit_corpus(domains, settings.sample)
        run = train_edit(corpus, domains, folder, settings, self._device)
        sides = [
            [text for rows in group for text, _ in pick(rows, EXEMPLARS // len(group))]
            for group in map(self._group, (0, 1))
        ]
        for label, name in enumerate(GROUPS):
            if name not in run.styles:
                run.add_style(name, sides[label], opposite=sides[1 - label])
        return run

    def _by_paraphrase(self, sources: Sequence[str], target: int, seed: int) -> list[str]:
        budget = self.plan.baselines
        model = Seq2Seq(budget.paraphraser, self._device)
        pooled = [text for rows in self._group(target) for text, _ in rows]
        originals = pick(pooled, budget.paraphrased)
        paraphrases = kept_outputs(
            self.folder / "outputs" / f"paraphrases-to-{GROUPS[target]}.tsv",
            [Transfer(text, text, target) for text in (*originals, *sources)],
            lambda texts, _: model.paraphrase(texts),
        )
        inputs = [row.output or row.source for row in paraphrases]  # a small model may say nothing
        model.fit(inputs[: len(originals)], originals, seed)
        return model.generate(inputs[len(originals) :], "transferring")

    def _group(self, label: int) -> list[list[Labelled]]:
        return [rows for rows in self._corpora.values() if rows[0][1] == label]

    def _write_groups(self, design: int) -> Groups:
        """Through files, so that `confounders train` can be given the same corpora."""
        files: list[list[Path]] = [[], []]
        for name, rows in list(self.task.designs.values())[design].items():
            write_text(self._file(design, name), "".join(f"{text}\n" for text, _ in rows))
            files[rows[0][1]].append(self._file(design, name))
        return read_groups(files[0], files[1], self.plan.settings.vocabulary, None)

    def _file(self, design: int, name: str) -> Path:
        return self.folder / "data" / f"design{design + 1}" / f"{name}.txt"
