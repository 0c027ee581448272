"""The method with confounders: C_s guides the change, and C_o what is kept."""

from text_pipeline._experiments.systems._confounders import ConfounderSystem

SYSTEM = ConfounderSystem("full")
