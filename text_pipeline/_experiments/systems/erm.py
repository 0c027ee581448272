"""The same rewriter, guided by an ordinary classifier of the pooled groups."""

from text_pipeline._experiments.systems._confounders import ConfounderSystem

SYSTEM = ConfounderSystem("erm")
