"""matte-edit with ten times the weight on both penalties."""

from text_pipeline._experiments.systems._edit import EditSystem
from text_pipeline._models.matte_edit.settings import EditSettings

SYSTEM = EditSystem(
    lambda_sparsity=10 * EditSettings.lambda_sparsity,
    lambda_partial=10 * EditSettings.lambda_partial,
)
