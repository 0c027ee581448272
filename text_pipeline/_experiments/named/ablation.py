"""Tables 5 and 8: from CP-VAE to MATTE, a part at a time."""

from collections.abc import Sequence
from itertools import pairwise

from text_pipeline._experiments.differences import difference_blocks
from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.named._tables import transfer_report
from text_pipeline._experiments.report import Report
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.system import System


def ladder_report(study: Study, systems: Sequence[System]) -> Report:
    """Each rung is set against the one below it, and the top against the bottom."""
    title = "Tables 5 and 8: the ablation ladder"
    report = transfer_report(study, systems, title=title, published=False)
    pairs = [(upper, lower) for lower, upper in pairwise(systems)]
    if len(systems) > 2:
        pairs.append((systems[-1], systems[0]))
    return report._replace(blocks=report.blocks + difference_blocks(study, pairs))


EXPERIMENT = TextExperiment(
    report=ladder_report,
    systems=("cpvae", "indep", "causal-dep", "with-sparsity", "with-partial", "matte"),
)
