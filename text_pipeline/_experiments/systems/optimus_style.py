"""A VAE from BERT to GPT-2, with none of Optimus's pretraining as a VAE."""

from text_pipeline._experiments.systems._vae import VaeSystem

SYSTEM = VaeSystem(encoder="vae_encoder")
