"""Lines that are longer than the model's sentences."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from text_pipeline._data.tokens import tokenise
from theory_checks._common.log import warn


def in_pieces(
    lines: Sequence[str], max_length: int, rewrite: Callable[[list[list[str]]], list[str]]
) -> list[str]:
    """Rewrite each line's tokens, in as few equal pieces as the model can take."""
    by_line = []
    for tokens in map(tokenise, lines):
        count = math.ceil(len(tokens) / max_length)
        starts = [len(tokens) * number // count for number in range(count)]
        by_line.append([tokens[start:end] for start, end in pairwise([*starts, len(tokens)])])
    if long := sum(len(line) > 1 for line in by_line):
        warn(f"{long:,} line(s) pass {max_length} tokens and are transferred in pieces")
    pieces = [piece for line in by_line for piece in line]
    outputs = iter(rewrite(pieces) if pieces else [])
    return [" ".join(next(outputs) for _ in line) for line in by_line]
