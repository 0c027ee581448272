"""He et al. (2020): the same rewriter, guided by the target group's language model."""

from text_pipeline._experiments.systems._confounders import ConfounderSystem

SYSTEM = ConfounderSystem("he")
