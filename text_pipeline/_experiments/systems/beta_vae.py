"""A VAE whose KL term has a rising ceiling."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("beta-vae")
