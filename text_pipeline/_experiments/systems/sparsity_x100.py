"""MATTE with 100 times the weight on L_sparsity."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("matte", sparsity_factor=100)
