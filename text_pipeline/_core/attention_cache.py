"""transformers renamed `past_key_values` to `cache` within version 5, and drops the old name."""

import inspect
from typing import Any


def cache_name(network: Any) -> str:
    """The argument, and the field of the output, that holds this network's keys and values."""
    arguments = inspect.signature(network.forward).parameters
    return "cache" if "cache" in arguments else "past_key_values"
