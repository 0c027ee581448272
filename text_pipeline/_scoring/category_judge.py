"""Which category a sentence is about, by naive Bayes on its words."""

from collections.abc import Sequence

import numpy as np

from text_pipeline._data.encoded import build_vocabulary
from text_pipeline._data.tokens import tokenise

_WORDS, _SMOOTHING = 20_000, 0.3


class CategoryJudge:
    def __init__(self, sentences: Sequence[str], categories: Sequence[str]) -> None:
        self._names, labels = np.unique(categories, return_inverse=True)
        self._vocabulary, encoded = build_vocabulary(map(tokenise, sentences), _WORDS)
        one_hot = np.eye(len(self._names))[labels]
        counts = encoded.counts(len(self._vocabulary)).T @ one_hot + _SMOOTHING
        self._log_p = np.log(counts / counts.sum(axis=0))

    def categories(self, sentences: Sequence[str]) -> list[str]:
        counts = self._vocabulary.encode(map(tokenise, sentences)).counts(len(self._vocabulary))
        return self._names[(counts @ self._log_p).argmax(axis=1)].tolist()
