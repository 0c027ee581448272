"""Exact checks of the two assumptions that concern only the support."""

import numpy as np

from theory_checks._support import Support
from theory_checks._types import Check


def check_sparser_style(support: Support) -> Check:
    """Assumption 1-iii: every content column has more rows than every style column.

    >>> check_sparser_style(Support([[1, 0], [1, 1], [0, 1]], content_dim=1)).explanation
    'the sparsest content column, c1, has 2 rows and the densest style column, s1, has 2'
    """
    sizes = support.sizes
    content = int(sizes[: support.content_dim].argmin())
    style = support.content_dim + int(sizes[support.content_dim :].argmax())
    explanation = (
        f"the sparsest content column, {support.name(content)}, has {sizes[content]} rows and "
        f"the densest style column, {support.name(style)}, has {sizes[style]}"
    )
    if sizes[content] > sizes[style]:
        return Check(True, "exact", explanation)
    witness = {
        "content_column": content,
        "style_column": style,
        "content_rows": int(sizes[content]),
        "style_rows": int(sizes[style]),
    }
    return Check(False, "exact", explanation, witness)


def check_partial_overlap(support: Support) -> Check:
    """Assumption 2: no content column contains a style column, or lies inside one.

    >>> check_partial_overlap(Support([[1, 0], [1, 1]], content_dim=1)).witness
    {'content_column': 0, 'style_column': 1, 'nested_pairs': 1}
    """
    split, sizes = support.content_dim, support.sizes
    shared = support.overlaps[:split, split:]
    nested = np.argwhere(shared >= np.minimum.outer(sizes[:split], sizes[split:]))
    if not len(nested):
        return Check(True, "exact", "in each content-style pair, both have a row of their own")
    content, style = int(nested[0, 0]), split + int(nested[0, 1])
    inner, outer = (style, content) if sizes[style] <= sizes[content] else (content, style)
    explanation = (
        f"every row of {support.name(inner)} is also a row of {support.name(outer)} "
        f"({len(nested)} of {shared.size} pairs are nested)"
    )
    witness = {"content_column": content, "style_column": style, "nested_pairs": len(nested)}
    return Check(False, "exact", explanation, witness)
