"""Scores as typed records, and as the JSON that the command prints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from text_pipeline._scoring.statistics import Estimate

# The keys of the JSON that are not scores.
RESERVED_KEYS = (
    "intervals",
    "left_out",
    "sentences",
    "empty_outputs",
    "domain",
    "sources",
    "judge_accuracy",
    "judge_split",
    "copy_input",
    "signature",
)


class Column(NamedTuple):
    heading: str
    decimals: int


@dataclass(frozen=True)
class SystemScores:
    """One system's scores. Each key of `columns` is in `estimates` or, with why, in `left_out`."""

    columns: Mapping[str, Column]
    estimates: Mapping[str, Estimate]
    left_out: Mapping[str, str]
    sentences: int
    empty_outputs: int

    def as_json(self) -> dict[str, Any]:
        found = self.estimates.items()
        return {
            **dict.fromkeys(self.columns),
            **{key: estimate.value for key, estimate in found},
            "intervals": {key: list(one.interval) for key, one in found if one.interval},
            "left_out": dict(self.left_out),
            "sentences": self.sentences,
            "empty_outputs": self.empty_outputs,
        }


@dataclass(eq=False, repr=False)
class Evaluation(dict[str, Any]):
    """What `evaluate` returns: the command's JSON as a dict, and the same as typed attributes.

    `result["bleu"]` is `result.system.estimates["bleu"].value`.

    Attributes:
        system, copy_input: the scores of the outputs, and of the unchanged sources.
        sources: "test", "valid", "part of test", "part of valid" or "other".
        judge_accuracy, judge_split: the CNN judge's own accuracy in %, and where it was measured.
        signature: what made the scores. Compare only scores whose signatures are equal.

    See `evaluate` for an example.
    """

    system: SystemScores
    copy_input: SystemScores
    domain: str
    sources: str
    judge_accuracy: float
    judge_split: str
    signature: str

    def __post_init__(self) -> None:
        self.update(
            self.system.as_json(),
            domain=self.domain,
            sources=self.sources,
            judge_accuracy=self.judge_accuracy,
            judge_split=self.judge_split,
            copy_input=self.copy_input.as_json(),
            signature=self.signature,
        )
