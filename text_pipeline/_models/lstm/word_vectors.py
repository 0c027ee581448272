"""Word vectors from the corpus's own co-occurrences. They stand in for GloVe."""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from text_pipeline._data.encoded import Encoded

_CONTEXT_POWER = 0.75
_COMMON = 1e-3  # words more frequent than this count for less in a sentence's mean
_OVERSAMPLING, _ITERATIONS = 16, 4


def word_vectors(corpus: Encoded, words: int, dim: int) -> tuple[Tensor, Tensor]:
    """Unit vectors [words, dim], and the weighted, centred ones that are averaged by sentence.

    They factorise the positive pointwise mutual information of words within a sentence.
    """
    present = np.ones(len(corpus.words), dtype=np.float32)
    bags = scipy.sparse.csr_array((present, corpus.words, corpus.starts), (len(corpus), words))
    pairs = (bags.T @ bags).tocoo()
    differ = pairs.row != pairs.col
    rows, columns, counts = pairs.row[differ], pairs.col[differ], pairs.data[differ]
    totals = np.bincount(rows, counts, words)
    contexts = totals**_CONTEXT_POWER
    information = np.log(counts * contexts.sum() / (totals[rows] * contexts[columns]))
    positive = information > 0
    matrix = scipy.sparse.csr_array(
        (information[positive].astype(np.float32), (rows[positive], columns[positive])),
        (words, words),
    )
    vectors = torch.nn.functional.normalize(_leading_factors(matrix, dim), dim=1)
    shares = torch.from_numpy(np.bincount(corpus.words, minlength=words) / len(corpus.words))
    weights = (_COMMON / (_COMMON + shares)).float()
    mass = weights * shares.float()
    return vectors, weights[:, None] * (vectors - mass @ vectors / mass.sum())


def _leading_factors(matrix: scipy.sparse.csr_array, dim: int) -> Tensor:
    """U·√S by subspace iteration, which unlike ARPACK cannot fail on a degenerate corpus."""
    basis = np.random.default_rng(0).standard_normal(
        (matrix.shape[0], dim + _OVERSAMPLING), dtype=np.float32
    )
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis)).Q
    left, singular, _ = np.linalg.svd((matrix.T @ basis).T, full_matrices=False)
    factors = (basis @ left * np.sqrt(singular))[:, :dim]
    return torch.from_numpy(np.pad(factors, ((0, 0), (0, dim - factors.shape[1]))))
