"""Figure 4: where flipping s, and flipping s̃, leave a sentence's latent under the prior."""

import numpy as np
import torch

from text_pipeline._data.outputs import Transfer
from text_pipeline._data.sentences import SENTIMENTS
from text_pipeline._experiments.report import Report, Row, escape, summary, table
from text_pipeline._experiments.score_plots import add_legend, panels
from text_pipeline._experiments.study import Study
from text_pipeline._models.lstm.run import LstmRun, decode, exemplar_latents, latents
from text_pipeline._scoring.statistics import corpus_bleu
from theory_checks._types import Floats

_PAPER_DOMAIN = "amazon"
_EXAMPLES = 4
_COLUMNS = {
    "median_nll": "median NLL",
    "median_change": "median size of a sentence's change",
    "accuracy": "Acc",
    "bleu": "BLEU",
}


def flipping_report(study: Study) -> Report:
    domain = _PAPER_DOMAIN if _PAPER_DOMAIN in study.copies else next(iter(study.copies))
    tested, rows = study.copies[domain], list[Row]()
    sources, targets = [row.source for row in tested], [row.target for row in tested]
    found = [
        _flips(study.lstm_run("matte", seed), tested, domain) for seed in study.plan.seed_numbers
    ]
    for seed, flips in zip(study.plan.seed_numbers, found, strict=True):
        for name, (nll, outputs) in flips.items():
            verdicts = study.scorer(domain).judge.positive(outputs) > 0.5
            rows.append(
                {
                    "domain": domain,
                    "latent": name,
                    "seed": seed,
                    "median_nll": float(np.median(nll)),
                    "median_change": float(np.median(np.abs(nll - flips["original"][0]))),
                    "accuracy": 100 * float(np.mean(verdicts == targets)),
                    "bleu": corpus_bleu(outputs, sources),
                }
            )
    first = found[0]
    figure, both = panels(list(first)[1:])
    limits = np.percentile([nll for nll, _ in first.values()], [0.5, 99.5])
    for axes in both:
        for name in ("original", axes.get_title()):
            colour = f"C{list(first).index(name)}"
            axes.hist(first[name][0], 40, range=tuple(limits), alpha=0.55, color=colour, label=name)
        axes.set(xlabel="−log p(c, s | u), nats", ylabel="sentences")
    add_legend(figure)
    shown = np.linspace(0, len(tested) - 1, _EXAMPLES).astype(int)
    examples = [[sources[i], *(outputs[i] for _, outputs in first.values())] for i in shown]
    blocks = [
        f"{len(tested):,} test sentences of {escape(domain)}. NLL is −log p(c, s | u) at the "
        "posterior mean. The paper gives histograms and no numbers: it finds that flipping s̃ "
        "hardly moves the NLL, and that flipping s moves it much.",
        summary(rows, ["latent"], _COLUMNS),
        "Evenly spaced examples, from the first seed:",
        table(["source", *first], examples),
    ]
    return Report("Figure 4: flipping s against flipping s̃", blocks, rows, figure)


def _flips(
    run: LstmRun, tested: list[Transfer], domain: str
) -> dict[str, tuple[Floats, list[str]]]:
    """Each sentence's NLL and output, for each way of setting its style."""
    sources, targets = [row.source for row in tested], [row.target for row in tested]
    c, s, _, u = latents(run, sources, domain)
    exemplars, network = (
        [exemplar_latents(run, style, domain) for style in SENTIMENTS],
        run.network,
    )
    mean_s = torch.stack([one.s.mean(dim=1) for one in exemplars], dim=1)
    mean_exogenous = torch.stack([one.s_exogenous.mean(dim=1) for one in exemplars], dim=1)
    styles = {
        "original": s,
        "flip s": mean_s[:, targets],
        "flip s̃": network.prior.style(mean_exogenous[:, targets], c, u),
    }
    return {
        name: (
            -torch.add(*network.prior.log_density(c, style, u))[0].cpu().numpy(),
            decode(run, network.decoder_input(c, style), sources),
        )
        for name, style in styles.items()
    }
