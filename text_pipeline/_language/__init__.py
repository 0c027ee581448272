"""Estimators of the testbed's synthetic language, which pyproject.toml registers."""
