"""The verdict's error rates, as Markdown."""

from collections import Counter
from collections.abc import Callable, Sequence

from identify.score._decoder import POOR_FIT
from identify.trust._checks import CHECKS, LIMITS, failures
from identify.trust._errors import HEADINGS, trusted_shares

from .calibration import Block, calibrate
from .cases import CONDITIONS, FAMILIES
from .fits import DEFAULT
from .simulators import NEVER_CALIBRATED_ON

Rule = Callable[[Block], bool]
_SIMULATORS = "simulators"


def error_tables(calibration: Sequence[Block], fresh: Sequence[Block]) -> str:
    without = {
        group: calibrate([block for block in calibration if _group(block) != group])
        for group in (*FAMILIES, _SIMULATORS)
    }

    def left_out(block: Block) -> bool:
        return block.passes(without[_group(block)])

    def where(field: str, *values: str) -> list[Block]:
        return [block for block in fresh if block.record[field] in values]

    rules: dict[str, Rule] = {
        "the verdict": _as_given,
        "each family left out of calibration": left_out,
        "without a restart, as in sweeps": lambda b: b.passes(LIMITS | {"disagreement": 1}),
        "*trust every good fit*": lambda b: b.record["reconstruction_error"] <= POOR_FIT,
    }
    parts = {
        DEFAULT: where("estimator", DEFAULT),
        "other estimators": [block for block in fresh if block.record["estimator"] != DEFAULT],
        **{name: [block for block in fresh if block.name == name] for name in ("content", "style")},
        "simulators that calibration never saw": where("source", *NEVER_CALIBRATED_ON),
    }
    for kind in dict.fromkeys(condition.kind for condition in CONDITIONS.values()):
        parts[kind] = where("condition", *(n for n, c in CONDITIONS.items() if c.kind == kind))
    groups = {group: [block for block in fresh if _group(block) == group] for group in without}
    tables = [
        _table(
            f"{len(fresh) // 2} fits", [_row(name, fresh, rule) for name, rule in rules.items()]
        ),
        _table("part", [_row(name, blocks, _as_given) for name, blocks in parts.items()]),
        _table("family", [_row(name, blocks, _as_given) for name, blocks in groups.items()]),
        _table("left out", [_row(name, blocks, left_out) for name, blocks in groups.items()]),
        _sole_objections(fresh),
    ]
    return "\n\n".join(tables)


def _as_given(block: Block) -> bool:
    return bool(block.record["trusted"][block.name])


def _group(block: Block) -> str:
    source = block.record["source"]
    return source if source in FAMILIES else _SIMULATORS


def _row(title: str, blocks: Sequence[Block], rule: Rule) -> list[str]:
    return [title, *trusted_shares((b.record["r2"][b.name], rule(b)) for b in blocks)]


def _sole_objections(blocks: Sequence[Block]) -> str:
    alone = [(failures(b.evidence)[0], b) for b in blocks if len(failures(b.evidence)) == 1]
    wrong = Counter(name for name, block in alone if block.is_wrong)
    right = Counter(name for name, block in alone if block.is_right)
    rows = [[name, str(wrong[name]), str(right[name])] for name in CHECKS]
    return _markdown([["the only check to object", "wrong blocks", "right blocks"], *rows])


def _table(title: str, rows: list[list[str]]) -> str:
    return _markdown([[title, *HEADINGS], *rows])


def _markdown(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
