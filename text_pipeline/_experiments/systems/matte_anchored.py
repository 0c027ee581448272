"""The paper's model, with our anchored decoding."""

from text_pipeline._experiments.systems._lstm import AnchoredSystem

SYSTEM = AnchoredSystem("matte")
