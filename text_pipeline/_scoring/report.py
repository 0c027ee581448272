"""An evaluation as the command prints it."""

from text_pipeline._scoring.results import Evaluation, SystemScores

_GAP = "   "


def in_words(result: Evaluation) -> str:
    system = result.system
    table = [("", "outputs", "copy the input")]
    for key, column in system.columns.items():
        table.append((column.heading, _cell(system, key), _cell(result.copy_input, key)))
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    by_reason: dict[str, list[str]] = {}
    for key, reason in system.left_out.items():
        by_reason.setdefault(reason, []).append(key)
    return "\n".join(
        [
            *(_GAP.join(map(str.ljust, row, widths)).rstrip() for row in table),
            f"{system.sentences:,} sentences, {system.empty_outputs:,} empty outputs; "
            "95% bootstrap intervals in brackets",
            f"the CNN judge is {result.judge_accuracy:.1f}% accurate on {result.domain}'s "
            f"{result.judge_split} set",
            *(f"left out ({', '.join(keys)}): {reason}" for reason, keys in by_reason.items()),
            f"signature: {result.signature}",
        ]
    )


def _cell(scores: SystemScores, key: str) -> str:
    if key not in scores.estimates:
        return "-"
    (value, interval), decimals = scores.estimates[key], scores.columns[key].decimals
    if interval is None:
        return f"{value:.{decimals}f}"
    return f"{value:.{decimals}f} [{interval[0]:.{decimals}f}, {interval[1]:.{decimals}f}]"
