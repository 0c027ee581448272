"""Our model, which edits spans."""

from text_pipeline._experiments.systems._edit import EditSystem

SYSTEM = EditSystem()
