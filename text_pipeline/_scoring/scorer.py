"""Every score of one system's outputs in one domain."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from text_pipeline._data.corpus import Domain
from text_pipeline._data.outputs import Transfer
from text_pipeline._data.tokens import TOKENISER_VERSION, normalise
from text_pipeline._scoring import statistics
from text_pipeline._scoring.alignment import source_key
from text_pipeline._scoring.clean import clean_parts
from text_pipeline._scoring.cnn_judge import CnnJudge
from text_pipeline._scoring.pretrained import LanguageModel, Preservation, PretrainedJudge
from text_pipeline._scoring.settings import Judges
from text_pipeline._scoring.statistics import Statistic, mean_of
from theory_checks._types import Bools, Floats

# Each score's heading, and the decimals that it is shown with.
SCORES = {
    "accuracy": ("Acc", 1),
    "accuracy_independent": ("Acc, indep.", 1),
    "bleu": ("BLEU", 1),
    "bleu_human": ("BLEU, human", 1),
    "g_geometric": ("G, geom.", 1),
    "g_harmonic": ("G, harm.", 1),
    "perplexity": ("PPL", 0),
    "preservation": ("Preserv.", 3),
    "diversity_2": ("Div-2", 2),
}
CLEAN_SCORES = {
    "clean": ("Clean", 1),
    "flipped": ("- flipped", 1),
    "subject_kept": ("- subject", 1),
    "grammatical": ("- grammar", 1),
}
Scores = dict[str, Any]


@lru_cache(maxsize=1)
def _pretrained(
    judges: Judges, device: torch.device
) -> tuple[PretrainedJudge, LanguageModel, Preservation]:
    return (
        PretrainedJudge(judges.sentiment_model, device),
        LanguageModel(judges.language_model, device),
        Preservation(judges.embedding_model, device),
    )


class Scorer:
    def __init__(self, domain: Domain, judges: Judges, device: torch.device) -> None:
        self._models = _pretrained(judges, device) if judges.pretrained else None
        self._clean = judges.clean
        self.judge = CnnJudge(domain, judges.cache_folder)
        self._rewrites = {
            source_key(s.text): normalise(human[-1]) for s, human in domain.rewrites()
        }
        # The validation set chose the judge's epoch, so the test set is the fairer measure.
        labelled = [sentence for sentence in domain.test() if sentence.label]
        self.judge_split = "test" if labelled else "valid"
        held_out = labelled or domain.valid()
        verdicts = self.judge.positive([sentence.text for sentence in held_out]) > 0.5
        self.judge_accuracy = 100 * float(np.mean(verdicts == [s.sentiment() for s in held_out]))
        self.signature = _signature(self.judge.name, judges)

    def score(self, rows: Sequence[Transfer]) -> Scores:
        """The keys of `SCORES`, None where one does not apply, and their `intervals`."""
        # Perplexity depends on the neighbours, so the file's own order must not matter.
        ordered = sorted((row.target, normalise(row.source), normalise(row.output)) for row in rows)
        ordered = [ordered[i] for i in np.random.default_rng(0).permutation(len(ordered))]
        targets = np.array([target for target, _, _ in ordered])
        sources, outputs = [row[1] for row in ordered], [row[2] for row in ordered]
        filled = np.array(list(map(bool, outputs)))

        def on_target(positive: Floats) -> Floats:
            return 100 * filled * np.where(targets == 1, positive, 1 - positive)

        confidence = on_target(self.judge.positive(outputs))
        corpus_bleu, bleu = statistics.bleu(outputs, sources)
        found = {
            "accuracy": mean_of(100.0 * (confidence > 50)),
            "bleu": corpus_bleu,
            "g_geometric": mean_of(np.sqrt(confidence * bleu)),
            "g_harmonic": mean_of(2 * confidence * bleu / np.maximum(confidence + bleu, 1e-12)),
        }
        if all(source_key(source) in self._rewrites for source in sources):
            references = [self._rewrites[source_key(source)] for source in sources]
            found["bleu_human"] = statistics.bleu(outputs, references)[0]
        if self._models:
            positive = self._models[0].positive(outputs)
            found["accuracy_independent"] = mean_of(100.0 * (on_target(positive) > 50))
            found["perplexity"] = _perplexity(self._models[1], outputs, filled)
            found["preservation"] = mean_of(self._models[2].f1(sources, outputs))
            if self._clean:
                parts = clean_parts(sources, outputs, targets, self.judge, *self._models[:2])
                found |= {key: mean_of(100.0 * passed) for key, passed in parts.items()}
        scores, intervals = statistics.estimate(found, len(rows))
        return {
            **dict.fromkeys(SCORES),
            **scores,
            "diversity_2": statistics.diversity_2(outputs),
            "intervals": intervals,
            "sentences": len(rows),
            "empty_outputs": int((~filled).sum()),
        }


def copies(rows: Sequence[Transfer]) -> list[Transfer]:
    """The system that changes nothing, which every table is read against."""
    return [row._replace(output=row.source) for row in rows]


def _perplexity(model: LanguageModel, outputs: Sequence[str], filled: Bools) -> Statistic:
    surprise = np.zeros((len(outputs), 2))
    if filled.any():
        surprise[filled] = model.surprise([output for output in outputs if output])
    return statistics.perplexity(surprise)


def _signature(judge: str, judges: Judges) -> str:
    parts = [
        f"tokens:lower-split-v{TOKENISER_VERSION}",
        f"accuracy:{judge}",
        f"bleu:sacrebleu-{version('sacrebleu')},corpus,4-gram,exp",
        "g:sentence-mean(target-probability,sentence-bleu)",
        "empty:fails",
        f"interval:bootstrap-{statistics.RESAMPLES},95%",
    ]
    if judges.pretrained:
        parts += [
            f"independent:{judges.sentiment_model}",
            f"perplexity:{judges.language_model},shuffled-running-text",
            f"preservation:{judges.embedding_model},greedy-f1",
        ]
    return "|".join(parts + ["clean:v1"] * judges.clean)
