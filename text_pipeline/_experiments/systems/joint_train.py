"""The paper's JointTrain baseline."""

from text_pipeline._experiments.systems._lstm import LstmSystem

SYSTEM = LstmSystem("joint-train")
