"""MATTE's flows, with none of its penalties."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("causal-dep")
