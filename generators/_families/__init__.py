"""The forms of g. Each file here is one, and gives its class as `FAMILY`."""

from theory_checks._common.registry import Registry

FAMILIES = Registry("family", __name__, "FAMILY", first=("sine", "tanh"))
