"""matte-edit with the search fast."""

from text_pipeline._experiments.systems._edit import OnEditRun

SYSTEM = OnEditRun(preset="fast")
