"""Sentences spelled as in the domain that they join, so that they share its vocabulary."""

import re

from text_pipeline._data.laptop.rows import Row


def as_amazon(row: Row) -> Row:
    """As Li et al. (2018) write: `don t`, `num_num` for 12 and `num_extend` for 12mm."""
    tokens = re.findall(r"\w+|[.,!?:;$%]", row.text.replace(" n't", "n t"))
    return row._replace(text=" ".join(map(_without_digits, tokens)), category="")


def as_imdb(row: Row) -> Row:
    """As DAST writes: `do n't`, `it 's`, and no signs but . , ! ?"""
    tokens = re.findall(r"\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+|[.,!?]", row.text)
    return row._replace(text=" ".join(tokens), category="")


def _without_digits(token: str) -> str:
    if token.isdigit():
        return "num_num"
    return "num_extend" if re.search("[0-9]", token) else token
