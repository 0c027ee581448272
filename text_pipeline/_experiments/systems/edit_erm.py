"""The span editor, guided by an ordinary classifier of the pooled groups."""

from text_pipeline._experiments.systems._guided import GuidedEdit

SYSTEM = GuidedEdit("erm")
