"""As edit-guided, with the search thorough."""

from text_pipeline._experiments.systems._guided import GuidedEdit

SYSTEM = GuidedEdit("full", "thorough")
