"""matte-edit whose search gives the proofreader no say."""

from text_pipeline._experiments.systems._edit import OnEditRun

SYSTEM = OnEditRun(flaws=0.0)
