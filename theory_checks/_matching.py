"""Maximum matchings between the columns and rows of a 0/1 matrix."""

import networkx as nx
import numpy as np

from theory_checks._types import Bools


def match_columns(matrix: Bools) -> dict[int, int]:
    """A maximum matching, as {column: row}.

    A seed's data depends on which one is found, and SciPy's routine often finds another.
    """
    columns = matrix.shape[1]
    graph = nx.Graph()
    graph.add_nodes_from(range(columns))
    for column in range(columns):
        # The other columns can take at most `columns - 1` rows, so further rows never matter.
        rows = np.flatnonzero(matrix[:, column])[:columns]
        graph.add_edges_from((column, columns + row) for row in rows.tolist())
    pairs = nx.bipartite.hopcroft_karp_matching(graph, top_nodes=range(columns))
    return {column: pairs[column] - columns for column in range(columns) if column in pairs}


def structural_rank(matrix: Bools) -> int:
    """The size of a maximum matching: the largest rank of any matrix with this support."""
    # A column with a row to spare for every other column is matched whatever they take.
    roomy = matrix.sum(axis=0) >= matrix.shape[1]
    return int(roomy.sum()) + len(match_columns(matrix[:, ~roomy]))
