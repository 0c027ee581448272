"""matte-edit with the search careful."""

from text_pipeline._experiments.systems._edit import OnEditRun

SYSTEM = OnEditRun(preset="careful")
