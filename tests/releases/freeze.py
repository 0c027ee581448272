"""Freeze the code that Python imports as a release: python -m tests.releases.freeze NAME."""

import io
import json
import lzma
import re
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from . import interface
from .commands import run, run_half
from .inputs import write_inputs
from .observations import replay

_LARGEST_EXACT_TENSOR = 4096
_REDRAWN = (".png", ".pdf", ".html")

_GENERATOR = "--content-dim 2 --style-dim 1 --observed-dim 12 --domains 2"
_TRAINING = "--steps 12 --width 4 --depth 1 --starts 1 --restarts 2 --refine-steps 4 --device cpu"
_SWEEP = f"identify.sweep {_GENERATOR} {_TRAINING} --samples 200 --test-samples 100 --workers 1"
_LSTM = "--preset tiny --embedding-dim 8 --hidden-dim 16 --content-dim 4 --device cpu"
_TRAIN = "text_pipeline train --data corpus/food corpus/films"
_EDIT = f"{_TRAIN} --backbone bert --sample 100 --views 1 --spoilt 50 --style-dim 8 --device cpu"
_CONFOUNDERS = (
    "text_pipeline confounders train --backbone bert --batch-size 16 --device cpu "
    "--group-a categories/films.neg.txt categories/food.neg.txt "
    "--group-b categories/gadgets.pos.txt categories/hotels.pos.txt"
)
_JUDGES = "--no-pretrained --cache judges"
_EXPERIMENT = f"text_pipeline experiment table2 --data corpus/food --test-sentences 10 {_JUDGES}"
# At this rate the two experiments' networks stay alike, so the archive holds them once.
_CONFOUNDED = (
    f"{_JUDGES} --backbone bert --warm-steps 1 --steps 1 --learning-rate 1e-8 --only full "
    "--test-sentences 10 --device cpu"
)


class Case(NamedTuple):
    """`folder` is a pattern. `stop` is `run_half`'s; `then` are commands that add to the folder."""

    kind: str
    folder: str
    command: str | None
    stop: tuple[str, int] | None = None
    then: tuple[str, ...] = ()


def cases():
    from identify.estimators import ESTIMATORS

    checkpoint = "checkpoint.safetensors", 3
    fit = f"identify.fit data.npz --content-dim 2 --style-dim 1 {_TRAINING}"
    return {
        "seeds": Case("seeds", "corpus", None),
        "data set": Case(
            "data set",
            "data.npz",
            f"generators {_GENERATOR} --violate ii --samples 200 --out data.npz --overwrite",
        ),
        "verdict": Case(
            "printed", "support.csv", "theory_checks support.csv --content-dim 2 --json"
        ),
        **{
            f"fit {name}": Case("fit", f"fit-{name}", f"{fit} --estimator {name} --out fit-{name}")
            for name in ESTIMATORS
        },
        "score": Case("printed", "fit-vae", "identify.score data.npz fit-vae/latents.npz --json"),
        "sweep": Case(
            "sweep", "sweep", f"{_SWEEP} --violate none --seeds 2 --estimators vae --out sweep"
        ),
        "half a sweep": Case(
            "sweep",
            "runs/sweep-iii-*",
            f"{_SWEEP} --violate iii --seeds 1 --estimators vae matte",
            stop=("records/*", 6),
        ),
        "half a sweep of every estimator": Case(
            "sweep",
            "runs/sweep-none-*",
            f"{_SWEEP} --violate none --family tanh --seeds 1 --estimators {' '.join(ESTIMATORS)}",
            stop=("records/*", 1),
        ),
        "half a grid": Case(
            "sweep", "runs/grid-*", f"{_SWEEP} --config grid.toml", stop=("records/*", 3)
        ),
        "lstm": Case(
            "text run",
            "lstm",
            f"{_TRAIN} {_LSTM} --steps 300 --beta-content 0.01 --beta-style 0.01 --out lstm",
            then=(
                "text_pipeline adapt lstm exemplars.txt --domain gadgets --device cpu",
                "text_pipeline style lstm exemplars.txt --name handy --domain gadgets",
            ),
        ),
        "half an lstm": Case(
            "text run",
            "half-lstm",
            f"{_TRAIN} {_LSTM} --steps 8 --decoder-optimiser sgd --out half-lstm",
            stop=checkpoint,
        ),
        "matte-edit": Case("text run", "edit", f"{_EDIT} --steps 40 --out edit"),
        "half a matte-edit": Case(
            "text run", "half-edit", f"{_EDIT} --steps 10 --out half-edit", stop=checkpoint
        ),
        "confounders": Case(
            "text run",
            "confounders",
            f"{_CONFOUNDERS} --warm-steps 20 --steps 20 --out confounders",
        ),
        "half a confounders": Case(
            "text run",
            "half-confounders",
            f"{_CONFOUNDERS} --warm-steps 2 --steps 6 --out half-confounders",
            stop=checkpoint,
        ),
        "table2": Case(
            "experiment",
            "table2",
            f"{_EXPERIMENT} {_LSTM} --steps 10 --backbone bert --edit-steps 2 --vae-decoder gpt2 "
            "--vae-steps 2 --only cpvae gpt2-ft matte-edit --out table2",
        ),
        "evaluate": Case(
            "printed",
            "table2",
            "text_pipeline evaluate table2/outputs/matte-edit-seed0-strength1/food.tsv "
            f"--data corpus/food --domain food {_JUDGES} --device cpu --json",
        ),
        "punctuation": Case(
            "experiment",
            "punctuation",
            f"text_pipeline experiment punctuation --data noisy --domain food {_CONFOUNDED} "
            "--out punctuation",
        ),
        "categories": Case(
            "experiment",
            "by-category",
            f"text_pipeline experiment categories --data categories {_CONFOUNDED} "
            "--out by-category",
        ),
    }


def freeze(release):
    assert not release.exists(), f"{release} exists, and a frozen release is never rewritten"
    with tempfile.TemporaryDirectory() as work, chdir(work):
        write_inputs()
        made = {name: _make(name, case) for name, case in cases().items()}
        for path in Path().rglob("*.safetensors"):
            if path.parts[0] != "judges":  # the stored scores must remain the judge's
                _coarsen(path)
        archive = _archive(forbidden=(work, str(Path.home()), sys.prefix))
    for name, case in made.items():
        print(f"replaying: {name}", flush=True)
        with tempfile.TemporaryDirectory() as work, chdir(work):
            with tarfile.open(fileobj=io.BytesIO(archive)) as stored:
                stored.extractall()
            case["gave"] = replay(case)
    snapshot = {
        "names": {module: interface.public_names(module) for module in interface.MODULES},
        "flags": {command: interface.flags(command) for command in interface.COMMANDS},
    }
    release.mkdir()
    (release / "stored.tar.xz").write_bytes(lzma.compress(archive, preset=9))
    _write_json(release / "cases.json", made)
    _write_json(release / "interface.json", snapshot)


def _make(name, case):
    print(f"making: {name}", flush=True)
    if case.stop:
        run_half(case.command, *case.stop)
    elif case.command:
        run(case.command)
    for command in case.then:
        run(command)
    (folder,) = Path().glob(case.folder)
    opens = case.stop is None and case.kind in ("seeds", "fit", "text run")
    return {"kind": case.kind, "folder": folder.as_posix(), "command": case.command, "opens": opens}


def _coarsen(path):
    """Make a file of tensors compress: some networks have 500,000 weights at any settings.

    Names, shapes, types and metadata stay. A large tensor keeps only its signs and its mean size,
    and an optimiser's moments their mean. What the files give is recorded after this.
    """
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file(path)
    for name, tensor in tensors.items():
        if name.endswith(("exp_avg", "exp_avg_sq")):
            tensors[name] = np.full_like(tensor, tensor.mean())
        elif tensor.dtype.kind == "f" and tensor.size > _LARGEST_EXACT_TENSOR:
            # Rounded, so that networks that are nearly alike become equal.
            tensors[name] = np.sign(tensor) * float(f"{np.abs(tensor).mean():.2g}")
    safetensors.numpy.save_file(tensors, path, metadata)


def _archive(forbidden):
    """The working directory as a tar file, with no dates, owners or paths of this machine."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(Path().rglob("[!.]*")):
            if path.is_file() and path.suffix not in _REDRAWN:
                content = path.read_bytes()
                assert not any(f"{text}/".encode() in content for text in forbidden), path
                entry = tarfile.TarInfo(path.as_posix())
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _write_json(path, value):
    """Indented, but with each innermost list or object on one line."""
    text = json.dumps(value, indent=1, ensure_ascii=False)
    for innermost in (r"\[\n[^\[\]{}]*\]", r"\{\n[^{}]*\}"):
        text = re.sub(innermost, lambda found: re.sub(r"\n *", " ", found[0]), text)
    path.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    freeze(Path(__file__).resolve().parent / sys.argv[1])
