"""CP-VAE with domain flows, in which style does not depend on content."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("indep")
