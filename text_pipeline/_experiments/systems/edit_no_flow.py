"""matte-edit with a standard prior."""

from text_pipeline._experiments.systems._edit import EditSystem

SYSTEM = EditSystem(flow="standard")
