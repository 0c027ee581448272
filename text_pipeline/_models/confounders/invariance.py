"""Environments, their risks, and the penalties of IRMv1 and V-REx."""

from dataclasses import dataclass

import torch
from torch import Tensor

from text_pipeline._models.confounders.settings import Penalty


@dataclass(frozen=True, eq=False)
class Environments:
    """Each is a pair of parts of the data, one of each label, and weighs its two parts alike."""

    part: Tensor  # of each sentence
    pairs: Tensor  # [environments, 2]

    def means(self, values: Tensor) -> Tensor:
        sizes = self.part.bincount()
        by_part = values.new_zeros(len(sizes)).index_add(0, self.part, values) / sizes
        return by_part[self.pairs].mean(dim=1)

    def risks(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.means(sentence_losses(logits, y))

    def penalty(self, kind: Penalty, logits: Tensor, y: Tensor) -> Tensor:
        if kind == "vrex":
            return self.risks(logits, y).var(correction=0)
        # d/dw of the risk of w * logits, at w = 1.
        return self.means((logits.sigmoid() - y) * logits).square().mean()


def sentence_losses(logits: Tensor, y: Tensor) -> Tensor:
    return torch.nn.functional.binary_cross_entropy_with_logits(
        logits, y.to(logits.dtype), reduction="none"
    )
