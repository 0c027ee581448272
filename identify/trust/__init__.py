"""Whether a fit's blocks can be trusted, judged from x and the model alone."""
