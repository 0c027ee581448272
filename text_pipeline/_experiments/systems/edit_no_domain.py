"""matte-edit with flows that are not told the domain."""

from text_pipeline._experiments.systems._edit import EditSystem

SYSTEM = EditSystem(domain_embedding="shared")
