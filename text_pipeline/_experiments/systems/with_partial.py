"""MATTE without the content mask."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("matte", lambda_mask=0)
