"""The paper's rule of transfer against anchored decoding, on the same runs."""

from collections.abc import Sequence

from text_pipeline._experiments.differences import difference_blocks
from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.named._tables import transfer_report
from text_pipeline._experiments.report import Report
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.system import System

# What the rule adds to each model, and what the model adds under each rule.
_PAIRS = (
    ("matte-anchored", "matte"),
    ("cpvae-anchored", "cpvae"),
    ("matte", "cpvae"),
    ("matte-anchored", "cpvae-anchored"),
)


def rules_report(study: Study, systems: Sequence[System]) -> Report:
    report = transfer_report(study, systems, title="Two rules of transfer", published=True)
    named = {system.name: system for system in systems}
    pairs = [(named[a], named[b]) for a, b in _PAIRS if a in named and b in named]
    return report._replace(blocks=report.blocks + difference_blocks(study, pairs))


EXPERIMENT = TextExperiment(
    report=rules_report, systems=("cpvae", "cpvae-anchored", "matte", "matte-anchored")
)
