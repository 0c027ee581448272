"""What a text score is, built in or a user's."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from numpy.typing import ArrayLike

from text_pipeline._scoring.case import TextCase
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.statistics import Statistic

Values = Mapping[str, ArrayLike | Statistic | None]
NEEDS = ("pretrained", "sentiment", "references")


class TextScore(ABC):
    """A score of a system's outputs. Subclass it, set `columns` and write `__call__`.

    Attributes:
        columns: the key of each number in the results, and its heading in tables.
        decimals: how many a table shows.
        needs: any of "pretrained" (downloaded models), "sentiment" (labels that mean negative and
            positive, which implies "pretrained") and "references" (human rewrites of every
            source). Where a need is not met, the score is left out with the reason.
        revision: optional, for the signature. Raise it with any change that moves the numbers.
            Without it, a user's score is known by a hash of its module's file.
        on_request: for a built-in score, whether it runs only when it is named.

    >>> class Unchanged(TextScore):
    ...     columns = {"unchanged": "Same"}
    ...
    ...     def __call__(self, case):
    ...         return {"unchanged": [100 * (s == o) for s, o in zip(case.sources, case.outputs)]}
    >>> from text_pipeline import check_text_score
    >>> check_text_score(Unchanged)
    """

    columns: Mapping[str, str]
    decimals: int = 1
    needs: Collection[str] = ()
    revision: int
    on_request: bool = False

    @abstractmethod
    def __call__(self, case: TextCase) -> Values:
        """For each key of `columns`, one of these:

        - a number for each sentence, [sentences], whose mean is reported with an interval;
        - a `Statistic`, for another function of sums over sentences, with an interval;
        - one number, which gets no interval; or None, if the score is undefined.
        """

    def method(self, judges: Panel) -> str:
        """For the signature: the models, data and settings that decide the numbers."""
        return ""

    def _unfit(self, judges: Panel) -> str | None:
        """Why these judges cannot give the score, once its `needs` are met."""
        return None
