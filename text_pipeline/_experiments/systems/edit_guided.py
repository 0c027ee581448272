"""The span editor, guided by C_s and C_o."""

from text_pipeline._experiments.systems._guided import GuidedEdit

SYSTEM = GuidedEdit("full")
