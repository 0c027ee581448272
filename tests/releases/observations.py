"""What a stored thing gives, as JSON, through the public API and the documented formats."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .commands import run

_SAMPLED_VALUES = 6
_BLOCKS = ("c", "s", "s_exogenous")
_SENTENCES = (
    "the soup was stale and bland .",
    "honestly , the pizza is greasy and awful !",
    "i think their coffee was terrible , even stale .",
    "we agree that this curry is bland and quite greasy .",
    "The bread was awful and stale.",
    "the salad is terrible and greasy .",
)


def printed(command):
    """A signature may grow, to cover more of what made the scores."""
    scores = json.loads(run(command)[0])
    return {name: value for name, value in scores.items() if name != "signature"}


def _sample(array):
    """The shape, and values from all over the array."""
    array = np.asarray(array)
    places = np.random.RandomState(0).randint(max(array.size, 1), size=_SAMPLED_VALUES)
    values = array.ravel()[places[: array.size]].tolist()
    return {"shape": str(array.shape), "values": [float(f"{value:.7g}") for value in values]}


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [{name: _cell(text) for name, text in row.items()} for row in rows]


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


def data_set(path):
    with np.load(path) as arrays:
        description = json.loads(arrays["description"].item())
        seen = {name: _sample(arrays[name]) for name in arrays if name != "description"}
    description["checks"] = {name: check["holds"] for name, check in description["checks"].items()}
    return seen | {"description": description}


def _fit(case):
    from identify.estimators import FittedModel

    model = FittedModel.load(case["folder"])
    with np.load(case.get("data", "data.npz")) as data:
        x, u = data["x"], data["u"]
    latents = model.encode(x, u)
    with np.load(Path(case["folder"], "latents.npz")) as stored:
        for name in _BLOCKS:
            np.testing.assert_allclose(getattr(latents, name), stored[name], rtol=1e-3, atol=1e-3)
    return {
        "estimator": model.estimator,
        "domains": list(model.domains),
        "encode": {name: _sample(getattr(latents, name)) for name in _BLOCKS},
        "decode": _sample(model.decode(latents.c, latents.s)),
        "jacobian": _sample(model.jacobian(latents.c[:5], latents.s[:5])),
        "intervene": _sample(model.intervene(latents.c, u, latents.s_exogenous[:1])),
    }


def _text_run(case):
    from text_pipeline import Run

    model = Run(case["folder"], device="cpu")
    domain = "food" if "food" in model.domains else None
    transfers = {
        f"{style} x{strength}": model.transfer(
            _SENTENCES, to=style, domain=domain, strength=strength, min_confidence=0
        )
        for style in model.styles
        for strength in (1, 8)
    }
    return {
        "domains": list(model.domains),
        "styles": list(model.styles),
        "steps": model.log[-1]["step"],
        "transfers": transfers,
    }


def edit_readings(folder):
    """What each stored part of a matte-edit makes of a sentence, whatever the search."""
    import torch

    from text_pipeline import Run

    edit, keys = Run(folder, device="cpu"), _SENTENCES[0].split()
    model, network = edit.model, edit.model.network
    text = model.lexicon.number([keys])
    with torch.no_grad():
        means, states, words = model.backbone.read([keys, [*keys[:3], "", *keys[4:]]])
        z, u = network.encoder.latents(means[1:], means[:1]), torch.tensor([[1]])
        gaps = SimpleNamespace(sentence=[0], states=states, neighbours=torch.arange(4)[None])
        c, s = z[None].tensor_split([edit.settings.content_dim], dim=2)
        found = {
            "logits": network.decoder(z, gaps),
            "exogenous style": network.exogenous_style(c, s, u),
            "flaws": model.proofreader.flaws(words),
            "counts": model.usage.counts,
            "centres": model.centres,
        }
    styles = {}
    for name in edit.styles:
        for domain in (None, "food"):
            style = edit.fitted_style(name, domain)
            by_state = style.reader.by_state(model.standardised(means))
            by_words = style.reader.by_words(model.lexicon, text)
            values = [*by_state, *by_words, style.inside[0], style.outside[0]]
            styles[f"{name} in {domain}"] = np.round(np.array(values, float), 5).tolist()
    return styles | {name: _sample(np.asarray(values)) for name, values in found.items()}


# By kind of case. Nothing is trained.
OPENERS = {"seeds": _seeds, "fit": _fit, "text run": _text_run}
