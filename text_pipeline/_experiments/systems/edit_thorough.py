"""matte-edit with the search thorough."""

from text_pipeline._experiments.systems._edit import OnEditRun

SYSTEM = OnEditRun(preset="thorough")
