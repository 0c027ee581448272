"""A grid over generator and estimator settings, and its TOML file."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from generators._generator import check_sample_count
from generators._settings import GeneratorSettings, Violation
from identify.estimators._protocol import Estimator
from identify.estimators._settings import TrainingSettings
from identify.sweep._experiment import DEFAULT_ESTIMATORS, Experiment
from identify.sweep._names import MAX_SEEDS
from identify.sweep._recipe import Recipe
from theory_checks._common.errors import InputError, require
from theory_checks._common.options import option, validate_options

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("grids").glob("*.toml"))}
MAX_CELLS = 2000
_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class _Extras:
    """Settings that only a grid has."""

    margin: int | None = option(None, "content rows less style rows", low=-1024, high=1024)
    overlap: float | None = option(None, "share of a column that another holds", low=0, high=1)
    guessed_content_dim: int | None = option(None, "the d_c given to estimators", low=1, high=64)

    def __post_init__(self) -> None:
        validate_options(self)


_GROUPS: tuple[Any, ...] = (GeneratorSettings, TrainingSettings, Violation, _Extras)
_SAMPLES = ("samples", "test_samples")
SETTINGS = (*_SAMPLES, *(one.name for group in _GROUPS for one in fields(group)))


class Cell:
    """One point of a grid. `place` has its value on each axis."""

    def __init__(self, place: dict[str, Any], fixed: Mapping[str, Any]) -> None:
        given = {**fixed, **place}
        generator, training, self._violation, self._extras = (
            group(**{one.name: given[one.name] for one in fields(group) if one.name in given})
            for group in _GROUPS
        )
        samples = {name: given[name] for name in _SAMPLES if name in given}
        self.place, self.guessed_content_dim = place, self._extras.guessed_content_dim
        self.experiment = Experiment(
            violate="none", generator=generator, training=training, **samples
        )
        check_sample_count(max(self.experiment.samples, self.experiment.test_samples), generator)
        require("violate" in given or "degree" not in given, "degree needs violate")
        require(("margin" in given) == ("overlap" in given), "margin and overlap go together")
        require(
            (self.guessed_content_dim or 0) + generator.style_dim <= generator.observed_dim,
            "guessed-content-dim and style-dim must not add up to more than observed-dim",
        )
        require(
            "margin" not in given
            or not (
                self._violation.violate in ("iii", "2")
                or given.keys() & {"content_rows", "style_rows"}
            ),
            "margin and overlap set the support, so they exclude content-rows, style-rows, and "
            "violating iii or 2",
        )

    def recipe(self, seed: int) -> Recipe:
        margin, overlap = self._extras.margin, self._extras.overlap
        shape = None if margin is None else (margin, overlap)
        return Recipe(self.experiment.generator, self._violation, seed, None, shape)

    def identity(self) -> dict[str, Any]:
        """Every setting, the defaults too."""
        samples = {name: getattr(self.experiment, name) for name in _SAMPLES}
        parts = self.experiment.generator, self.experiment.training, self._violation, self._extras
        return samples | {name: value for part in parts for name, value in asdict(part).items()}


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Every combination of the values in `vary`, for each estimator and seed.

    >>> len(Grid(vary={"noise": [0, 0.1], "domains": [1, 4]}, fixed={"samples": 5000}).cells)
    4
    """

    vary: Mapping[str, Sequence[Any]]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    estimators: Sequence[str | Estimator] = DEFAULT_ESTIMATORS
    seeds: Sequence[int] = range(3)
    title: str = ""
    cells: list[Cell] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        vary, fixed = _settings(self.vary, "vary"), _settings(self.fixed, "fixed")
        require(vary, "a grid needs a setting under vary, such as noise = [0, 0.1]")
        for name, values in vary.items():
            require(name not in fixed, f"{name} is both fixed and varied")
            listed = hasattr(values, "__len__") and not isinstance(values, str | Mapping)
            require(listed and len(values), f"{name} is varied, so it takes a list of values")
            vary[name] = [_scalar(name, value) for value in values]
            require(len(set(vary[name])) == len(values), f"{name} lists a value twice")
        count = prod(map(len, vary.values()))
        require(count <= MAX_CELLS, f"{count:,} cells pass the limit of {MAX_CELLS:,}")
        fixed = {name: _scalar(name, value) for name, value in fixed.items()}
        places = (dict(zip(vary, values, strict=True)) for values in product(*vary.values()))
        cells = [Cell(place, fixed) for place in places]
        for name, value in (("vary", vary), ("fixed", fixed), ("cells", cells)):
            object.__setattr__(self, name, value)

    @classmethod
    def read(cls, file: str | Path) -> "Grid":
        """From a TOML file, or by the name of a grid that comes with the package."""
        path = Path(file) if Path(file).is_file() else SHIPPED.get(str(file))
        if path is None:
            raise InputError(f"{file} is no file, and none of the grids {', '.join(SHIPPED)}")
        require(path.stat().st_size <= _MAX_FILE_BYTES, f"{file} passes the limit of 1 MB")
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            given = _named(table, ("title", "estimators", "seeds", "fixed", "vary"), "entry")
            seeds, names = given.get("seeds", 3), given.get("estimators", [])
            if type(seeds) is int:
                require(1 <= seeds <= MAX_SEEDS, f"a sweep takes 1 to {MAX_SEEDS} seeds")
                seeds = list(range(seeds))
            require(_is_list_of(int, seeds), "seeds is a count, or a list of whole numbers")
            require(_is_list_of(str, names), "estimators is a list of names")
            title = str(given.get("title", path.stem))
            return cls(**{"vary": {}, **given, "seeds": seeds, "title": title})
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text, as TOML must be") from None
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"{file}: {error}") from None


def _settings(table: Any, name: str) -> dict[str, Any]:
    require(isinstance(table, Mapping), f"{name} must be a table of settings")
    return _named(table, SETTINGS, "setting")


def _named(table: Mapping[str, Any], known: Sequence[str], kind: str) -> dict[str, Any]:
    """Names may be spelt as their flags are, and in any letter case."""
    named = {}
    for written, value in table.items():
        name = written.lower().replace("-", "_")
        hint = "".join(f"; did you mean {one}?" for one in get_close_matches(name, known, 1))
        if name in SETTINGS:
            hint = "; it belongs under [fixed] or [vary]"
        elif name in ("estimators", "seeds", "title"):
            hint = "; it belongs above [fixed] and [vary]"
        require(name in known, f"unknown {kind} {written!r:.40}{hint}")
        require(name not in named, f"{name} is given twice")
        named[name] = value
    return named


def _scalar(name: str, value: Any) -> str | float:
    value = value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's numbers
    require(type(value) in (str, int, float), f"{name} takes a number or a name, not {value!r:.40}")
    return str(value).lower() if name in ("violate", "family") else value


def _is_list_of(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(type(value) is kind for value in values)
