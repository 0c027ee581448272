"""CP-VAE (Xu et al., 2020), on which MATTE builds."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("cpvae")
