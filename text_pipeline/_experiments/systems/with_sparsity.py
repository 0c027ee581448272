"""MATTE's flows and L_sparsity."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("matte", lambda_partial=0, lambda_mask=0)
