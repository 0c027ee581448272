"""The support of a generator's Jacobian, split into content and style columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from theory_checks._common.errors import InputError, require
from theory_checks._matching import structural_rank
from theory_checks._types import Bools, Ints

MAX_LATENTS = 256
MAX_ENTRIES = 4_000_000


class Cost(NamedTuple):
    """The paper's two objectives. Tuples compare lexicographically, as the theorems need."""

    sparsity: int  # Eq. 3
    overlap: int  # Eq. 4, summed over content-style pairs


class Support:
    """A 0/1 matrix with a row for each observed dimension and the content columns first.

    Args:
        matrix: [d_x, d_z], with 1 where an observed dimension depends on a latent. It needs full
            structural rank, as the Jacobian of an invertible g has.
        content_dim: the number of content columns; the rest are style.

    >>> Support([[1, 0], [1, 1], [1, 0], [0, 1]], content_dim=1).cost
    Cost(sparsity=2, overlap=1)
    """

    def __init__(self, matrix: ArrayLike, content_dim: int) -> None:
        values = np.asarray(matrix)
        require(
            values.ndim == 2 and values.size,
            f"a support is a matrix with a row for each observed dimension, not shape "
            f"{values.shape}",
        )
        rows, columns = values.shape
        check_size(rows, columns)
        require(values.dtype.kind in "biuf", f"a support holds 0 and 1, not {values.dtype} values")
        is_other = (values != 0) & (values != 1)
        if is_other.any():
            row, column = np.argwhere(is_other)[0]
            raise InputError(
                f"a support holds only 0 and 1, but row {row + 1}, column {column + 1} is "
                f"{values[row, column]:g}"
            )
        require(
            0 < content_dim < columns,
            f"a content dimension of {content_dim} does not fit a support of {columns} "
            "column(s): content and style need at least one each",
        )
        self.matrix: Bools = values.astype(bool)
        self.matrix.flags.writeable = False
        self.content_dim = int(content_dim)
        rank = structural_rank(self.matrix)
        hint = "; with more columns than rows, it may be transposed" if rows < columns else ""
        require(
            rank == columns,
            f"the support lacks full structural rank (rank {rank} of {columns} columns), so no "
            f"invertible g has it{hint}",
        )

    @property
    def observed_dim(self) -> int:
        return self.matrix.shape[0]

    @property
    def latent_dim(self) -> int:
        return self.matrix.shape[1]

    @property
    def style_dim(self) -> int:
        return self.latent_dim - self.content_dim

    @property
    def content(self) -> Bools:
        return self.matrix[:, : self.content_dim]

    @property
    def style(self) -> Bools:
        return self.matrix[:, self.content_dim :]

    @property
    def sizes(self) -> Ints:
        """n_j: the number of rows that each latent influences."""
        return self.matrix.sum(axis=0)

    @property
    def overlaps(self) -> Ints:
        """|G_j ∩ G_k| for every pair of columns."""
        columns = self.matrix.astype(np.float64)
        return (columns.T @ columns).astype(np.int64)

    @property
    def margin(self) -> int:
        """Smallest content column minus largest style column; 1-iii says that it is positive."""
        return int(self.content.sum(axis=0).min() - self.style.sum(axis=0).max())

    @property
    def cost(self) -> Cost:
        overlap = self.content.sum(axis=1) @ self.style.sum(axis=1)
        return Cost(int(self.style.sum()), int(overlap))

    def name(self, column: int) -> str:
        """c1, c2, ..., s1, s2, ... for the column with this 0-based index."""
        if column < self.content_dim:
            return f"c{column + 1}"
        return f"s{column - self.content_dim + 1}"

    def __repr__(self) -> str:
        return f"Support({self.matrix.astype(int).tolist()}, content_dim={self.content_dim})"


def check_size(rows: int, columns: int) -> None:
    require(
        columns <= MAX_LATENTS and rows * columns <= MAX_ENTRIES,
        f"the support is {rows} × {columns}; the limit is {MAX_LATENTS} columns and "
        f"{MAX_ENTRIES:,} entries (rows are observed dimensions, columns are latents)",
    )
