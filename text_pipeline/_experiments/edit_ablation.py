"""What each part of matte-edit adds. It bears on the defaults, so it never sees the test set."""

from text_pipeline._data.corpus import pick
from text_pipeline._data.exemplars import tuning_sentences
from text_pipeline._data.outputs import Transfer
from text_pipeline._experiments.report import Report, Row, escape, summary
from text_pipeline._experiments.score_plots import trade_off_plot
from text_pipeline._experiments.study import Study
from text_pipeline._scoring.scorer import CLEAN_SCORES, SCORES
from theory_checks._common.errors import require

_DOMAIN = "yelp"
_LOGGED = {"reconstruction": "nats of the hidden spans", "kl_style": "KL of s"}


def edit_ablation_report(study: Study) -> Report:
    domain = _DOMAIN if _DOMAIN in study.copies else next(iter(study.copies))
    held = pick(tuning_sentences(study.domains[domain]), study.plan.test_sentences)
    require(held, f"{domain} has no labelled validation sentences beyond its exemplars")
    copies, rows = [Transfer(row.text, row.text, 1 - row.sentiment()) for row in held], list[Row]()
    headings = {key: heading for key, (heading, _) in (SCORES | CLEAN_SCORES).items()}
    for system in study.plan.systems("edit-ablation"):
        for seed in study.plan.seed_numbers:
            scores = study.score(study.transfer(system, seed, domain, copies, ".valid"), domain)
            keys = ("accuracy", "accuracy_independent", "bleu", "perplexity", "clean")
            found = {key: scores[key] for key in keys if scores.get(key) is not None}
            check = study.pretrained.edit_run(system, seed).log[-1]
            logged = {key: check[key] for key in _LOGGED}
            rows.append({"domain": domain, "system": system, "seed": seed, **found, **logged})
    blocks = [
        f"{len(held):,} validation sentences of {escape(domain)}, none of them an exemplar. "
        "The last two columns are in nats a held-out sentence, over all domains; lower is better.",
        summary(rows, ["system"], {key: headings[key] for key in found} | _LOGGED),
    ]
    return Report("The parts of matte-edit", blocks, rows, trade_off_plot(rows, [domain]))
