"""Tables 5 and 8: from CP-VAE to MATTE, a part at a time."""

from functools import partial

from text_pipeline._experiments.experiment import TextExperiment
from text_pipeline._experiments.named._tables import transfer_report

EXPERIMENT = TextExperiment(
    report=partial(transfer_report, title="Tables 5 and 8: the ablation ladder", published=False),
    systems=("cpvae", "indep", "causal-dep", "with-sparsity", "with-partial", "matte"),
)
