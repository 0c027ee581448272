"""From counts of positions to intervals and an answer."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from theory_checks._types import Floats

Answer = Literal["yes", "no", "unknown"]

FEWER = 0.9  # of the topics' count; a smaller gap is not the wide one that recovery needs
LEAST_READING = 60.0  # in %, where chance is 50
_DRAWS, _PERCENTILES = 2000, (2.5, 97.5)


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, specification: str) -> str:
        value, low, high = (format(number, specification) for number in self)
        return f"{value} [{low}, {high}]"


@dataclass(frozen=True)
class Finding:
    """The first three are numbers of positions. `reading` is how well z tells the style, in %."""

    style: Interval
    topics: Interval
    random: Interval
    style_over_topics: Interval
    style_over_random: Interval
    reading: float
    positions: float
    sentences: int
    topic_words: list[str]
    has_collapsed: bool

    @property
    def answer(self) -> Answer:
        if self.has_collapsed or self.reading < LEAST_READING:
            return "unknown"
        if self.style_over_topics.high < FEWER and self.style_over_random.high < 1:
            return "yes"
        if self.style_over_topics.low >= FEWER or self.style_over_random.low >= 1:
            return "no"
        return "unknown"

    def sentence(self) -> str:
        if self.has_collapsed:
            return "The audit cannot tell, as this model's posterior has collapsed."
        if self.reading < LEAST_READING:
            return f"The audit cannot tell, as z reads this style at only {self.reading:.0f}%."
        verdict = {
            "yes": "Assumption 1-iii finds support in this model",
            "no": "Assumption 1-iii finds no support in this model",
            "unknown": "The audit cannot tell whether Assumption 1-iii holds in this model",
        }[self.answer]
        return (
            f"{verdict}: the style moves {self.style_over_topics:.2f} times as many positions as "
            f"a topic does, and {self.style_over_random:.2f} times as many as a random direction."
        )

    def as_json(self) -> dict[str, Any]:
        fields = {
            name: value._asdict() if isinstance(value, Interval) else value
            for name, value in vars(self).items()
        }
        return {"answer": self.answer, "sentence": self.sentence(), **fields}


def intervals(style: Floats, topics: Floats, random: Floats) -> list[Interval]:
    """The first five fields of `Finding`, over resampled sentences, directions and exemplars.

    Each argument is [directions, sentences]. The style's first row is from all its exemplars, and
    the others are from resamplings of them.
    """
    rng, count = np.random.default_rng(0), style.shape[1]
    weights = rng.multinomial(count, np.full(count, 1 / count), _DRAWS) / count
    noise = style[1:].mean(axis=1).std(ddof=1) * rng.standard_normal(_DRAWS)
    draws = [weights @ style[0] + noise]
    for counts in (topics, random):
        chosen = rng.integers(len(counts), size=(_DRAWS, len(counts)))
        draws.append(np.take_along_axis(weights @ counts.T, chosen, axis=1).mean(axis=1))
    values = [style[0].mean(), topics.mean(), random.mean()]
    for other in (1, 2):
        values.append(values[0] / values[other])
        draws.append(draws[0] / draws[other])
    return [
        Interval(float(value), *np.percentile(found, _PERCENTILES).tolist())
        for value, found in zip(values, draws, strict=True)
    ]
