"""Figure 6: the weight of the sparsity penalty."""

from collections.abc import Sequence

from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.report import Report
from text_pipeline._experiments.score_plots import sparsity_plot
from text_pipeline._experiments.score_tables import score_rows, transfer_tables
from text_pipeline._experiments.study import Study
from text_pipeline._experiments.system import System


def sparsity_report(study: Study, systems: Sequence[System]) -> Report:
    rows, setup = score_rows(study, systems, published=False), study.setup(study.plan.seeds[0])
    weights = {one.name: one.identity(setup)["settings"]["lambda_sparsity"] for one in systems}
    listed = ", ".join(f"{weight:g} for {name}" for name, weight in weights.items())
    claim = (
        f"λ_sparsity is {listed}. The paper gives a plot and no numbers: as the weight grows, "
        "accuracy falls and BLEU rises."
    )
    return Report(
        "Figure 6: the weight of the sparsity penalty",
        [claim, *transfer_tables(study, rows)],
        rows,
        sparsity_plot(rows, list(study.tested), weights),
    )


EXPERIMENT = TextExperiment(
    report=sparsity_report,
    systems=("matte", "sparsity-x10", "sparsity-x100"),
    takes_any_system=False,
)
