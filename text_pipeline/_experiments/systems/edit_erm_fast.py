"""As edit-erm, with the search fast."""

from text_pipeline._experiments.systems._guided import GuidedEdit

SYSTEM = GuidedEdit("erm", "fast")
