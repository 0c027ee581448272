"""The figures that Yan et al. (2023) report, under our names for their systems."""

DOMAINS = ("imdb", "yelp", "amazon", "yahoo")
_TRANSFER_SCORES = ("accuracy", "bleu", "g", "perplexity")

# Tables 2, 5 and 8: for each domain in turn, the four transfer scores.
_TRANSFER = {
    "b-gst": (
        (36.20, 50.45, 32.09, 48.58),
        (82.00, 32.06, 35.43, 50.45),
        (60.45, 56.02, 47.67, 49.01),
        (84.30, 40.39, 38.65, 58.20),
    ),
    "beta-vae": (
        (38.27, 11.37, 9.05, 43.59),
        (40.30, 7.58, 6.86, 59.34),
        (50.08, 8.04, 9.39, 33.09),
        (55.47, 3.77, 5.85, 52.17),
    ),
    "joint-train": (
        (24.13, 23.26, 12.28, 70.11),
        (14.20, 31.72, 12.74, 84.07),
        (32.90, 23.21, 18.33, 84.63),
        (35.33, 14.04, 11.62, 67.34),
    ),
    "cpvae": (
        (20.15, 49.82, 20.01, 70.18),
        (14.50, 51.47, 16.84, 72.81),
        (32.60, 41.08, 30.08, 77.61),
        (43.92, 25.44, 20.28, 76.28),
    ),
    "indep": (
        (45.00, 30.88, 19.89, 61.85),
        (61.90, 25.67, 21.24, 73.78),
        (48.80, 39.50, 31.76, 77.95),
        (51.70, 23.44, 21.12, 56.95),
    ),
    "causal-dep": (
        (28.71, 39.63, 21.85, 53.25),
        (22.10, 48.98, 25.98, 55.14),
        (33.50, 45.25, 32.54, 66.98),
        (41.50, 31.55, 21.39, 64.29),
    ),
    "with-sparsity": (
        (21.55, 56.59, 20.90, 65.26),
        (13.20, 56.26, 14.59, 54.10),
        (27.10, 62.73, 34.73, 63.37),
        (27.32, 48.21, 25.16, 60.03),
    ),
    "with-partial": (
        (30.18, 51.95, 25.57, 54.66),
        (33.70, 49.09, 25.81, 52.87),
        (33.10, 58.54, 34.04, 64.42),
        (38.12, 41.74, 28.03, 58.04),
    ),
    "matte": (
        (32.43, 45.10, 25.92, 50.08),
        (34.30, 50.14, 26.34, 51.51),
        (34.50, 52.25, 35.73, 63.37),
        (38.45, 42.40, 29.01, 56.12),
    ),
}
# Tables 9 and 10.
_BY_DOMAIN = {
    "preservation": {
        "b-gst": (0.468, 0.458, 0.472, 0.458),
        "beta-vae": (0.436, 0.433, 0.433, 0.413),
        "joint-train": (0.456, 0.462, 0.455, 0.437),
        "cpvae": (0.462, 0.463, 0.461, 0.443),
        "matte": (0.465, 0.464, 0.466, 0.452),
    },
    "diversity_2": {
        "copy": (0.34, 0.63, 0.64, 0.44),
        "beta-vae": (0.11, 0.46, 0.37, 0.22),
        "joint-train": (0.21, 0.59, 0.56, 0.37),
        "cpvae": (0.32, 0.59, 0.57, 0.45),
        "matte": (0.32, 0.62, 0.61, 0.45),
    },
}


def reported(system: str, domain: str) -> dict[str, float]:
    """Whatever the paper gives for this system in this domain."""
    if domain not in DOMAINS:
        return {}
    column = DOMAINS.index(domain)
    found = {score: rows[system][column] for score, rows in _BY_DOMAIN.items() if system in rows}
    if system in _TRANSFER:
        found |= zip(_TRANSFER_SCORES, _TRANSFER[system][column], strict=True)
    return found
