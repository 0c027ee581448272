"""A VAE with GPT-2 at both ends."""

from text_pipeline._experiments.systems._vae import VaeSystem

SYSTEM = VaeSystem(encoder="vae_decoder")
