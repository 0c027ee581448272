"""All that matte-edit's training sees: each domain's sentences as words. Labels stop here."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from text_pipeline._data.corpus import Domain, pick
from text_pipeline._data.spans import find_words, split_sentences
from theory_checks._common.errors import require
from theory_checks._common.log import say
from theory_checks._types import Ints

LONGEST = 40  # words that the backbone reads at once
MAX_SENTENCES = 200_000  # of a domain
_MIN_SENTENCES = 15


@dataclass(frozen=True, eq=False)
class EditCorpus:
    """Counts come from all `sentences`; the backbone reads only the rows in `sample`."""

    domains: list[str]
    sentences: list[list[str]]
    u: Ints
    sample: Ints

    def digest(self) -> str:
        return hashlib.sha256(
            repr([self.domains, self.sentences, self.u.tolist()]).encode()
        ).hexdigest()


def sentences_of(texts: Iterable[str]) -> list[list[str]]:
    return [
        [sys.intern(word.key) for word in sentence]
        for text in texts
        for sentence in split_sentences(find_words(text), LONGEST)
    ]


def read_edit_corpus(domains: Sequence[Domain], sample_size: int) -> EditCorpus:
    sentences, u, sample = list[list[str]](), list[int](), list[int]()
    for number, domain in enumerate(domains):
        found = sentences_of(row.text for row in pick(domain.train(), MAX_SENTENCES))
        found = pick([keys for keys in found if len(keys) > 1], MAX_SENTENCES)
        require(
            len(found) >= _MIN_SENTENCES,
            f"{domain.name} has {len(found)} sentence(s) of two words or more; it needs "
            f"{_MIN_SENTENCES}",
        )
        say(f"reading {domain.name}: {len(found):,} training sentences")
        sample += pick(range(len(sentences), len(sentences) + len(found)), sample_size)
        sentences += found
        u += [number] * len(found)
    return EditCorpus([d.name for d in domains], sentences, np.array(u), np.array(sample))
