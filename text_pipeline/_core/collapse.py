"""A decoder that gives different sentences one output has collapsed."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

_COLLAPSED_SHARE = 0.2  # of the pairs of different sources
_LEAST_PAIRS = 3  # two sentences may well have one rewrite


def has_collapsed(sources: Sequence[Hashable], outputs: Sequence[Hashable]) -> bool:
    """Whether different sources often get the same output.

    >>> has_collapsed("abcd", "xxxy"), has_collapsed("abcd", "xxyz"), has_collapsed("aaab", "xxxy")
    (True, False, False)
    """
    by_source = dict(zip(sources, outputs, strict=True))
    alike = sum(math.comb(count, 2) for count in Counter(by_source.values()).values())
    return alike >= max(_LEAST_PAIRS, _COLLAPSED_SHARE * math.comb(len(by_source), 2))
