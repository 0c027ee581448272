"""The evaluator. It shares tokenisation with the models, and no weights."""
