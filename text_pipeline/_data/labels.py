"""The two values of a label, as files spell them."""

import re
from collections.abc import Sequence

from theory_checks._common.errors import InputError

SENTIMENTS = ("negative", "positive")  # by label
SENTIMENT_WORDS = {"negative": 0, "neg": 0, "positive": 1, "pos": 1}
NUMBERS = {"0": 0, "false": 0, "1": 1, "true": 1}

_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d*)?(?:e[+-]?\d+)?")


def label_key(label: str) -> str:
    """One spelling of a label.

    >>> label_key(" Formal"), label_key("1.0"), label_key("1.00E+00")
    ('formal', '1', '1')
    """
    key = label.strip().casefold()
    if _NUMBER.fullmatch(key) and (number := float(key.replace(",", "."))).is_integer():
        return str(int(number))
    return key


def is_standard(label: str) -> bool:
    """Whether the label needs no `--labels`."""
    return label_key(label) in NUMBERS | SENTIMENT_WORDS


def is_number(key: str) -> bool:
    return key in NUMBERS or key.lstrip("+-").isdecimal()


def parse_label(label: str, place: str, values: Sequence[str] | None = None) -> int:
    """0 or 1. `values` are the user's two labels, as `label_key` spells them."""
    key = label_key(label)
    if values:
        if key in values:
            return values.index(key)
        if key in NUMBERS and not any(map(is_number, values)):  # the words name the numbers
            return NUMBERS[key]
        raise InputError(
            f"{place}: the label is {label[:40]!r}, where --labels names {' and '.join(values)}"
        )
    for known in (NUMBERS, SENTIMENT_WORDS):
        if key in known:
            return known[key]
    raise InputError(
        f"{place}: the label is {label[:40]!r}, where 0, 1, negative or positive is expected; "
        "--labels A B names the values that stand for 0 and 1"
    )
