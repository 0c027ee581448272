"""Score anyone's file of outputs."""

from pathlib import Path

from text_pipeline._data.corpus import Paths, choose, find_domains
from text_pipeline._data.outputs import read_outputs
from text_pipeline._scoring.alignment import check_alignment
from text_pipeline._scoring.scorer import CLEAN_SCORES, SCORES, Scorer, Scores, copies
from text_pipeline._scoring.settings import Judges
from theory_checks._common.devices import choose_device
from theory_checks._common.log import say


def evaluate(
    outputs: str | Path,
    *,
    data: Paths,
    domain: str,
    judges: Judges | None = None,
    text_column: str | None = None,
    device: str = "auto",
) -> Scores:
    """The scores of a `source, output, target_label` file. Keys: docs/text-scores.md."""
    target, rows = choose_device(device), read_outputs(Path(outputs))
    domains = find_domains(data, text_column)
    chosen = domains[choose("domain", domain, list(domains))]
    sources = check_alignment(Path(outputs), rows, chosen, domains)
    if sources != "test":
        say(
            f"warning: these {len(rows):,} sources are not {chosen.name}'s whole test set, so the "
            "scores cannot be set beside published ones"
        )
    scorer = Scorer(chosen, judges or Judges(), target)
    return {
        **scorer.score(rows),
        "domain": chosen.name,
        "sources": sources,
        "judge_accuracy": scorer.judge_accuracy,
        "judge_split": scorer.judge_split,
        "copy_input": scorer.score(copies(rows)),
        "signature": f"sources:{chosen.name},{sources},{len(rows)}|{scorer.signature}",
    }


def in_words(scores: Scores) -> str:
    """What `evaluate` returned, as a table."""
    table = [("", "outputs", "copy the input")]
    for key, (heading, decimals) in (SCORES | CLEAN_SCORES).items():
        if key in scores:
            cells = (_cell(one, key, decimals) for one in (scores, scores["copy_input"]))
            table.append((heading, next(cells), next(cells)))
    return "\n".join(
        [
            *(f"{name:<13}{system:<24}{copy}" for name, system, copy in table),
            f"{scores['sentences']:,} sentences, {scores['empty_outputs']:,} empty outputs; "
            "95% bootstrap intervals in brackets",
            f"the CNN judge is {scores['judge_accuracy']:.1f}% accurate on {scores['domain']}'s "
            f"{scores['judge_split']} set",
            f"signature: {scores['signature']}",
        ]
    )


def _cell(scores: Scores, key: str, decimals: int) -> str:
    if scores[key] is None:
        return "-"
    value, *bounds = (
        f"{number:.{decimals}f}" for number in (scores[key], *scores["intervals"].get(key, ()))
    )
    return f"{value} [{', '.join(bounds)}]" if bounds else value
