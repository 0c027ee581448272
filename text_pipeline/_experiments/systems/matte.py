"""The paper's model."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("matte")
