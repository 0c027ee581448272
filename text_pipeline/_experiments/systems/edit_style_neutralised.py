"""matte-edit with s̃ moved to midway between the styles, which erases the source's."""

from text_pipeline._experiments.systems._edit import OnEditRun

SYSTEM = OnEditRun(push=0.0)
