"""As edit-guided, with the search fast."""

from text_pipeline._experiments.systems._guided import GuidedEdit

SYSTEM = GuidedEdit("full", "fast")
