"""How many positions of a sentence a step in z moves."""

import numpy as np
import torch
from torch import Tensor

from text_pipeline._core.precision import without_tf32
from text_pipeline._data.encoded import Encoded
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.decoder import TextDecoder
from theory_checks._common.log import progress_lines
from theory_checks._types import Floats

_BATCH = 8  # few, so that their probabilities stay in the processor's cache
_TINY = 1e-12


@without_tf32()
def reach(
    decoder: TextDecoder, sentences: Encoded, z: Tensor, steps: Floats, signs: Floats
) -> Floats:
    """[steps, sentences]: the effective number of positions that are moved.

    A position's energy e is the squared change of its words' probabilities, given the source's
    earlier words. (Σe)² / Σe² is k where k positions change alike, whatever the size of the change.
    The step is finite, as a word that the decoder is sure of has no slope. `signs` is the way
    that each sentence takes each step.
    """
    found, batches = np.zeros((len(steps), len(sentences))), sentences.batches(_BATCH)
    progress = progress_lines("auditing")
    for number, rows in enumerate(batches):
        inputs = make_batch(sentences.matrix(rows), z.device).inputs
        moves = torch.from_numpy(signs[:, rows, None] * steps[:, None]).to(z)
        before = decoder.log_probabilities(z[rows], inputs).exp()
        for index, move in enumerate(moves):
            after = decoder.log_probabilities(z[rows] + move, inputs).exp()
            energies = (after - before).abs().sum(dim=2).double().square() + _TINY
            effective = energies.sum(dim=1).square() / energies.square().sum(dim=1)
            found[index, rows] = effective.cpu().numpy()
        progress((number + 1) / len(batches))
    return found
