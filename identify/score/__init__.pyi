from ._latents import score_latents as score_latents
