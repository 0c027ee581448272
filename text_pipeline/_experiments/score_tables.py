"""Tables 2, 5 and 8-10: scores of systems by domain, with the paper's beside them."""

from collections.abc import Sequence
from statistics import mean

from text_pipeline._experiments.paper import reported
from text_pipeline._experiments.plan import COPY, PUBLISHED, SYSTEMS
from text_pipeline._experiments.report import Row, escape, score_cell, table
from text_pipeline._experiments.study import Study
from text_pipeline._scoring.scorer import CLEAN_SCORES, SCORES

TRANSFER_SCORES = [
    key for key in SCORES if key not in ("bleu_human", "preservation", "diversity_2")
]
_SHOWN = SCORES | CLEAN_SCORES
_PAPER_SCORES = ("accuracy", "bleu", "g", "perplexity")


def score_rows(study: Study, systems: Sequence[str]) -> list[Row]:
    """A row for each domain, system and seed, copy-the-input first."""
    rows = []
    for system in (COPY, *systems):
        for domain in study.copies:
            paper = {f"paper_{key}": value for key, value in reported(system, domain).items()}
            for seed, outputs in study.outputs(system, domain).items():
                scores = study.score(outputs, domain)
                row = {"domain": domain, "system": system, "seed": seed}
                row |= {key: scores[key] for key in ("sentences", *_SHOWN) if key in scores}
                for key, (low, high) in scores["intervals"].items():
                    row |= {f"{key}_low": low, f"{key}_high": high}
                collapsed = system in SYSTEMS and bool(study.lstm_run(system, seed or 0).warnings)
                rows.append(row | {"collapsed": collapsed} | paper)
    return rows


def by_system(rows: Sequence[Row], domain: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row["domain"] == domain:
            groups.setdefault(row["system"], []).append(row)
    return groups


def average(rows: Sequence[Row], key: str) -> float:
    return mean(float("nan") if row.get(key) is None else row[key] for row in rows)


def transfer_tables(study: Study, rows: Sequence[Row]) -> list[str]:
    """A heading and a table for each domain."""
    blocks = []
    keys = TRANSFER_SCORES + ["clean"] * study.plan.judges.clean
    header = ["system", *(_SHOWN[key][0] for key in keys), "paper: Acc / BLEU / G / PPL"]
    for domain in study.copies:
        lines = [
            [_name(group), *(_cell(group, key) for key in keys), _paper(group[0])]
            for group in by_system(rows, domain).values()
        ]
        scorer = study.scorer(domain)
        blocks += [
            f"## {escape(domain)}",
            f"{len(study.copies[domain]):,} test sentences. The CNN judge is "
            f"{scorer.judge_accuracy:.1f}% accurate on the {scorer.judge_split} set.",
            table(header, lines),
        ]
    return blocks


def one_score_table(study: Study, rows: Sequence[Row], key: str) -> str:
    """A column for each domain."""
    lines: dict[str, dict[str, str]] = {}
    for domain in study.copies:
        for group in by_system(rows, domain).values():
            paper = group[0].get(f"paper_{key}")
            cell = _cell(group, key) + (f" (paper: {paper:.{SCORES[key][1]}f})" if paper else "")
            lines.setdefault(_name(group), {})[domain] = cell
    body = [[name, *(cells.get(d, "-") for d in study.copies)] for name, cells in lines.items()]
    return table(["system", *study.copies], body)


def _name(group: Sequence[Row]) -> str:
    system, collapsed = group[0]["system"], any(row["collapsed"] for row in group)
    return system + " (published)" * (system in PUBLISHED) + " (collapsed)" * collapsed


def _cell(group: Sequence[Row], key: str) -> str:
    return score_cell(group, key, _SHOWN[key][1])


def _paper(row: Row) -> str:
    if "paper_accuracy" not in row:
        return "-"
    return " / ".join(f"{row[f'paper_{key}']:.1f}" for key in _PAPER_SCORES)
