"""matte-edit without L_sparsity and L_partial."""

from text_pipeline._experiments.systems._edit import EditSystem

SYSTEM = EditSystem(lambda_sparsity=0, lambda_partial=0)
