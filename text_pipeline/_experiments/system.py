"""What a compared system is: a row of a table."""

import dataclasses
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch

from text_pipeline._core.run_folder import digest_of
from text_pipeline._experiments.names import file_stem
from text_pipeline._experiments.training_data import TrainingData
from theory_checks._common.errors import InputError
from theory_checks._common.options import to_stored
from theory_checks._common.registry import revision_of

T = TypeVar("T")

SHORT_DIGEST = 10  # characters, in a folder's name


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that a `System` is given before it transfers.

    Attributes:
        data: the text to learn from.
        seed: for all its random choices.
        device: to compute on.
        root: the experiment's folder. A system keeps its files in `System.folder`.
        settings: the settings objects that the experiment was given.
    """

    data: TrainingData
    seed: int
    device: torch.device
    root: Path
    settings: Sequence[Any] = ()

    def settings_of(self, kind: type[T]) -> T:
        """The experiment's settings of this class, or else its defaults."""
        return find_settings(self.settings, kind)


class System(ABC):
    """A way to transfer style. A subclass writes `transfer`, and `fit` if it learns.

    An experiment fits a copy for each seed, and stores the outputs. It makes them again, and keeps
    the old ones apart, when `revision` or `identity` changes. `check_system` tests a subclass.

    Attributes:
        name: in tables; by default "module:Class".
        revision: optional. Raise it when your code comes to give other outputs. Without it, any
            edit to the class's file counts as a new revision.
        has_seed: False if every seed gives the same outputs. The system is then run once.

    >>> class Negator(System):
    ...     def transfer(self, sources, *, target, domain, strength):
    ...         return [source.replace(" was ", " was not ") for source in sources]
    >>> Negator().transfer(["the soup was cold ."], target=1, domain="food", strength=1)
    ['the soup was not cold .']
    """

    name: str = ""
    has_seed: bool = True

    def fit(self, setup: Setup) -> None:  # noqa: B027 (it is optional)
        """Learn from `setup.data`, or load what an earlier call left in `self.folder(setup)`."""

    @abstractmethod
    def transfer(
        self, sources: Sequence[str], *, target: int, domain: str, strength: float
    ) -> list[str]:
        """One output for each source.

        Args:
            sources: one or more sentences, all of the other style.
            target: the label of the style that is wanted, 0 or 1.
            domain: the sources'; a key of `setup.data.sentences()`.
            strength: 1 by default. A system that has no such control ignores it.
        """

    def identity(self, setup: Setup) -> Mapping[str, Any]:
        """All that decides the outputs, but for the code, the data and the seed, as JSON values.

        By default, the attributes that the system has before `fit`. It is asked of every system
        before any is trained, so it is also the place to refuse a setup.
        """
        return {key: value for key, value in vars(self).items() if key != "name"}

    def folder(self, setup: Setup) -> Path:
        """Where `fit` may keep files. Another seed, revision or identity gets another folder."""
        key = digest_of(origin_of(self, setup))[:SHORT_DIGEST]
        return setup.root / "runs" / f"{file_stem(self.name)}-seed{setup.seed}-{key}"

    def is_version_1(self, setup: Setup) -> bool:
        """Whether outputs that release 0.1.0 stored under this name, with no stamp, are today's."""
        return False


def origin_of(system: System, setup: Setup) -> dict[str, Any]:
    """The revision and identity of a system that is not yet fitted, as JSON would give them."""
    try:
        identity = json.dumps(system.identity(setup), default=_as_json, allow_nan=False)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the identity of {system.name} is not JSON ({error}); build such attributes in fit, "
            "or write the method identity"
        ) from error
    return {"revision": system_revision(system), "identity": json.loads(identity)}


def system_revision(system: System) -> int | str:
    is_built_in = type(system).__module__.startswith("text_pipeline.")
    return revision_of(system, is_built_in)


def find_settings(settings: Sequence[Any], kind: type[T]) -> T:
    """The last of this class, or else its defaults."""
    found = [one for one in settings if isinstance(one, kind)]
    return found[-1] if found else kind()


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return to_stored(value)
    if isinstance(value, Path):
        return value.as_posix()
    raise TypeError(f"it holds a {type(value).__name__}")
