"""Table 10: diversity-2."""

from functools import partial

from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.named._tables import COMPARED, COMPARED_PRETRAINED, one_score_report

EXPERIMENT = TextExperiment(
    report=partial(one_score_report, title="Table 10: diversity-2", key="diversity_2"),
    systems=COMPARED,
    pretrained_systems=COMPARED_PRETRAINED,
)
