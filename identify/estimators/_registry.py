"""The built-in estimators by name."""

from functools import cache
from importlib.metadata import entry_points

from theory_checks._common.registry import Registry

REGISTRY = Registry(
    "estimator",
    "identify.estimators._methods",
    "ESTIMATOR",
    first=("vae", "beta-vae", "indep", "causal-dep", "matte", "matte-refined", "ivae", "fastica"),
)
ESTIMATORS = REGISTRY.names()
DEFAULT_ESTIMATOR = "matte-tangent"  # of a fit


@cache
def language_estimators() -> dict[str, str]:
    """Import paths by name, which installed packages register, as `text_pipeline` does."""
    return {one.name: one.value for one in entry_points(group="matte_testbed.language_estimators")}
