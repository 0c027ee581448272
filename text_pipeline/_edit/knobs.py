"""The search's weights, in nats. docs/text-edit.md says on which sentences they were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Knobs:
    # The intervention.
    push: float = 3.0  # s̃ goes this many times as far along the style's line as its exemplars
    keep: float = 0.7  # the share that is kept of s̃ off that line
    given: float = 0.5
    tilt: float = 5.0  # of a phrase's own weight in the reader, when phrases are shortlisted

    # What a draft gains.
    style: float = 9.0
    slope: float = 4.0
    margin: float = 0.4  # the opinion at which half of the gain is won
    fit: float = 1.3  # of log p(phrase | gap, z)
    likeness: float = 2.0  # between the removed and the written words

    # What it pays.
    leftover: float = 14.0  # for words that still speak against the style
    half_flip: float = 0.35
    polar: float = 0.15  # the weight from which a word speaks for or against it
    word: float = 0.6  # for each word removed or written
    content: float = 3.5  # more for a rare one that says nothing of style
    naming: float = 5.0  # and more for one that names a thing
    oddness: float = 1.3
    topic: float = 0.2
    idle: float = 6.0
    deletion: float = 3.0
    flaws: float = 3.0
    grading: float = 0.7

    # The effort.
    finalists: int = 3
    variety: float = 1.0
    plans: tuple[int, ...] = (2, 3, 1)  # in each round
    hope: float = 0.5
    settled: float = 0.25  # an opinion that needs no further round
