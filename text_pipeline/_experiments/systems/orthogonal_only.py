"""The method with confounders, guided by C_o alone."""

from text_pipeline._experiments.systems._confounders import ConfounderSystem

SYSTEM = ConfounderSystem("orthogonal-only")
