"""What a stored thing gives, as JSON, through the public API and the documented formats."""

import csv
import json
from pathlib import Path

import numpy as np
import safetensors.numpy

from .commands import run

_SAMPLED_VALUES = 6
_SENTENCES = (
    "the soup was stale and bland .",
    "honestly , the pizza is greasy and awful !",
    "i think their coffee was terrible , even stale .",
    "we agree that this curry is bland and quite greasy .",
    "The bread was awful and stale.",
    "the salad is terrible and greasy .",
)


def replay(case):
    """In the unpacked folder: open what the case stored, run its command again, and look again."""
    observe, folder = _OBSERVERS[case["kind"]], Path(case["folder"])
    seen = {}
    if case["opens"]:
        seen["opened"] = observe(folder)
    if case["command"]:
        printed = run(case["command"])
        if case["kind"] == "printed":
            return {"printed": _without_signature(json.loads(printed))}
        seen["rerun"] = observe(folder)
    return json.loads(json.dumps(seen))


def _sample(array):
    """The shape, and values from all over the array."""
    array = np.asarray(array)
    places = np.random.RandomState(0).randint(max(array.size, 1), size=_SAMPLED_VALUES)
    values = array.ravel()[places[: array.size]].tolist()
    return {"shape": str(array.shape), "values": [float(f"{value:.7g}") for value in values]}


def _weights(folder):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    return {name: _sample(tensor) for name, tensor in sorted(tensors.items())}


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def _table(path):
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    return header, [dict(zip(header, map(_cell, row), strict=True)) for row in rows]


def _files(folder):
    return {path.name: True for path in sorted(folder.glob("[!.]*"))}


def _without_signature(scores):
    """A signature may grow, to cover more of what made the scores."""
    return {name: value for name, value in scores.items() if name != "signature"}


def _seeds(_):
    from generators import Generator, GeneratorSettings, Violation

    small = {"content_dim": 2, "style_dim": 2, "observed_dim": 16, "noise": 0.1}
    seen = {}
    for family in ("sine", "tanh"):
        generators = {"default": Generator(GeneratorSettings(family=family))}
        for seed, violate in enumerate(("i", "ii", "iii", "2")):
            settings = GeneratorSettings(family=family, **small)
            generators[violate] = Generator(settings, Violation(violate, 0.5), seed=seed)
        for name, generator in generators.items():
            arrays = vars(generator.sample(50, stream=1))
            seen[f"{family}, {name}"] = {
                "support": np.packbits(generator.support.matrix).tobytes().hex(),
                "assumptions_hold": generator.label.assumptions_hold,
                **{key: _sample(array) for key, array in arrays.items()},
            }
    return seen


def _data_set(path):
    with np.load(path) as arrays:
        description = json.loads(arrays["description"].item())
        seen = {name: _sample(arrays[name]) for name in arrays if name != "description"}
    description["checks"] = {name: check["holds"] for name, check in description["checks"].items()}
    return seen | {"description": description}


def _fit(folder):
    from identify.estimators import FittedModel

    model = FittedModel.load(folder)
    with np.load("data.npz") as data, np.load(folder / "latents.npz") as stored:
        x, u = data["x"], data["u"]
        written = {name: _sample(stored[name]) for name in ("c", "s", "s_exogenous")}
    latents = model.encode(x, u)
    return {
        "files": _files(folder),
        "weights": _weights(folder),
        "latents.npz": written,
        "error": json.loads((folder / "fit.json").read_text())["reconstruction_error"],
        "estimator": model.estimator,
        "domains": list(model.domains),
        "encode": {name: _sample(block) for name, block in vars(latents).items()},
        "decode": _sample(model.decode(latents.c, latents.s)),
        "jacobian": _sample(model.jacobian(latents.c[:5], latents.s[:5])),
        "intervene": _sample(model.intervene(latents.c, u, latents.s_exogenous[:1])),
    }


def _sweep(folder):
    header, rows = _table(folder / "results.csv")
    columns = {name: position for position, name in enumerate(header)}
    return {"files": _files(folder), "columns": columns, "rows": rows}


def _text_run(folder):
    from text_pipeline import Run

    model = Run(folder, device="cpu")
    domain = "food" if "food" in model.domains else None
    transfers = {
        f"{style} x{strength}": model.transfer(
            _SENTENCES, to=style, domain=domain, strength=strength
        )
        for style in model.styles
        for strength in (1, 8)
    }
    return {
        "weights": _weights(folder),
        "domains": model.domains,
        "styles": model.styles,
        "steps": model.log[-1]["step"],
        "transfers": transfers,
    }


def _experiment(folder):
    tables = {}
    for path in sorted(folder.glob("*.csv")):
        # On so few sentences, rounding decides which side C_o puts one of them on.
        rows = [row for row in _table(path)[1] if not row.get("system", "").startswith("C_o")]
        tables[path.name] = [_without_signature(row) for row in rows]
    return {"files": _files(folder), "tables": tables}


_OBSERVERS = {
    "seeds": _seeds,
    "data set": _data_set,
    "fit": _fit,
    "sweep": _sweep,
    "text run": _text_run,
    "experiment": _experiment,
    "printed": None,
}
