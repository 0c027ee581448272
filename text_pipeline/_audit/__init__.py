"""Whether a style moves fewer positions than content does, as Assumption 1-iii has it."""
