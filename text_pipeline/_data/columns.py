"""What a user may say about a corpus's tables, where the defaults do not fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from text_pipeline._data.labels import SENTIMENTS, label_key
from theory_checks._common.errors import require

TEXT_NAMES = ("text", "review", "sentence")
LABEL_NAMES = ("score", "label", "sentiment")


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Where a corpus keeps its text and labels. Names match in any letter case.

    Args:
        text: the column of sentences (default: `text`, `review` or `sentence`).
        label: the column of labels (default: the first of `score`, `label` and `sentiment`).
        labels: the two values of that column, as labels 0 and 1 (default: 0/1, negative/positive).
        header_line: the line of a CSV or TSV file's header, from 1 (default: found by the names).
        names: the name of each column, for CSV or TSV files that have no header.

    >>> Columns(text="body", label="tone", labels=("Informal", "Formal")).styles
    ('informal', 'formal')
    """

    text: str | None = None
    label: str | None = None
    labels: Sequence[str] | None = None
    header_line: int | None = None
    names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.labels is not None:
            labels = tuple(label_key(str(value)) for value in self.labels)
            require(
                not isinstance(self.labels, str) and len(labels) == len(set(labels) - {""}) == 2,
                f"labels must be two different values, not {self.labels!r:.80}",
            )
            object.__setattr__(self, "labels", labels)
        if self.names is not None:
            require(
                self.names and not isinstance(self.names, str),
                f"column-names must be a list of names, not {self.names!r:.80}",
            )
            object.__setattr__(self, "names", tuple(self.names))
        require(
            self.header_line is None
            or (isinstance(self.header_line, int) and self.header_line > 0),
            f"header-line must be a line number, from 1, not {self.header_line!r}",
        )
        require(
            self.header_line is None or self.names is None,
            "header-line is for tables with a header, and column-names for those without; give one",
        )

    @property
    def styles(self) -> Sequence[str]:
        """The name of each label's style."""
        return self.labels or SENTIMENTS


def as_columns(columns: Columns | str | None, text_column: str | None = None) -> Columns:
    """A name alone, in either place, is the column of sentences."""
    if not isinstance(columns, Columns):
        columns = Columns(text=columns)
    if text_column is None:
        return columns
    require(columns.text in (None, text_column), "text_column and columns.text differ; give one")
    return replace(columns, text=text_column)


def column_key(name: str) -> str:
    """One spelling of a column's name.

    >>> column_key("Target Label") == column_key("target_label")
    True
    """
    # Joining files leaves a byte-order mark before each later header.
    return re.sub(r"[\s_-]+", "_", name.strip().strip('\ufeff"').strip().casefold())
