"""Whether counterfactuals from the guided editor make a classifier ignore the category."""

from dataclasses import replace

from text_pipeline._experiments.confounded.augmentation import augmentation_report
from text_pipeline._experiments.named import categories

EXPERIMENT = replace(
    categories.EXPERIMENT, report=augmentation_report, systems=("edit-guided-fast", "edit-erm-fast")
)
