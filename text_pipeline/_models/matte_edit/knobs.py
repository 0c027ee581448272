"""The search's weights, mostly in nats. docs/text-edit.md says how they were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Knobs:
    # The intervention.
    push: float = 3.0  # s̃ goes this many times as far along the style's line as its end
    keep: float = 0.7  # the share that is kept of s̃ off that line
    tilt: float = 5.0  # of a phrase's weight in the reader, when phrases are shortlisted
    given: float = 0.5  # how far a phrase's probability is taken given that it is in the style

    # A word's weight for or against the style.
    polar: float = 0.15  # from here on it counts
    grading: float = 0.7  # the share that is added for an adjective
    topic: float = 0.2  # what is taken off for a rare noun

    # What a draft gains.
    style: float = 9.0
    slope: float = 4.0
    margin: float = 0.4  # the opinion at which the reader is half convinced
    fit: float = 1.3  # of log p(phrase | gap, z)
    likeness: float = 2.0  # between the removed and the written words

    # What it pays.
    leftover: float = 14.0  # for words that still speak against the style
    half_flip: float = 0.35  # the weight that is added if such a word is an adjective
    word: float = 0.6  # for each word removed or written
    content: float = 3.5  # more for a rare one that says nothing of style
    naming: float = 5.0  # and more for one that names a thing
    idle: float = 6.0  # for an edit in which no word bears on the style
    deletion: float = 3.0  # for writing nothing, unless a negator goes
    oddness: float = 1.3  # of the corpus's surprise at word pairs and triples
    flaws: float = 3.0  # of the proofreader's

    # The effort.
    plans: tuple[int, ...] = (2, 3, 1)  # in each round
    finalists: int = 3
    variety: float = 1.0  # what a finalist loses in rank for each better one of its shape
    hope: float = 0.5  # how much the backbone's reading is expected to add at most
    settled: float = 0.25  # an opinion that needs no further round
