"""Table 2: sentiment transfer."""

from functools import partial

from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.named._tables import COMPARED, COMPARED_PRETRAINED, transfer_report

EXPERIMENT = TextExperiment(
    report=partial(transfer_report, title="Table 2: sentiment transfer", published=True),
    systems=COMPARED,
    pretrained_systems=COMPARED_PRETRAINED,
)
