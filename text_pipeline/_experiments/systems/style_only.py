"""The method with confounders, guided by C_s alone."""

from text_pipeline._experiments.systems._confounders import ConfounderSystem

SYSTEM = ConfounderSystem("style-only")
