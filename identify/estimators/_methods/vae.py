"""A VAE with a standard normal prior. Its last d_s latents are called style."""

from identify.estimators._plain_vae import PlainVae

ESTIMATOR = PlainVae
