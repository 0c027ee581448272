"""Today's code against every frozen release. README.md says what is frozen, and how."""

import dataclasses
import json
import math
import os
import pkgutil
import shutil
from pathlib import Path

import pytest

from . import interface
from .observations import replay, run

FIRST_RELEASE = Path(__file__).parent / "e86ebe3"
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/cases.json"))
# By kind of case, as an absolute and a relative error. An experiment's scores are percentages.
TOLERANCES = {
    "seeds": 1e-5,
    "data set": 1e-5,
    "fit": 1e-3,
    "sweep": 2e-3,
    "text run": 2e-4,
    "printed": 1e-2,
    "experiment": 1e-2,
}
# Its training magnifies rounding: other instruction sets moved its outputs by up to 0.025.
RETRAINING_TOLERANCES = {"fit matte-refined": 0.1}
# Changed on purpose, and said so in docs/formats.md. Calls still work, and give a better fit.
CHANGED_DEFAULTS = {
    ("e86ebe3", "identify.fit"): ["fit: the default of estimator was 'matte-refined'"],
}
# The released default gave a wrong result. docs/formats.md says which flag keeps it.
KEEPING_FLAGS = {("e86ebe3", "table2"): " --vae-latent pooled"}
# What takes time to make. A fit is not among it, as the released command trains it again.
FINISHED_WORK = {
    "sweep": ("records/*",),
    "text run": ("model.safetensors", "styles/*"),
    "experiment": ("**/model.safetensors", "outputs/**/*.tsv"),
}
# The first release's stored settings, each with a command that had its fields as flags.
STORED_SETTINGS = {
    "generators:GeneratorSettings": "generators",
    "generators:Violation": "generators",
    "identify.estimators:TrainingSettings": "identify.fit",
    "identify.sweep:Experiment": "identify.sweep",
    "text_pipeline._models.lstm.settings:TextSettings": "text_pipeline train --model matte",
    "text_pipeline._models.matte_edit.settings:EditSettings": "text_pipeline train",
    "text_pipeline._models.confounders.settings:ConfounderSettings": (
        "text_pipeline confounders train"
    ),
    "text_pipeline._baselines.settings:PretrainedSettings": "text_pipeline experiment table2",
    "text_pipeline._baselines.settings:ParaphraseSettings": "text_pipeline experiment punctuation",
    "text_pipeline._baselines.settings:ConfoundedEditSettings": (
        "text_pipeline experiment punctuation"
    ),
}


def stored(release, name):
    return json.loads((release / name).read_text(encoding="utf-8"))


def entries(file, section=None):
    for release in RELEASES:
        content = stored(release, file)
        for name, entry in (content[section] if section else content).items():
            yield pytest.param(release, name, entry, id=f"{release.name}-{name}")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folders = {release: tmp_path_factory.mktemp(release.name) for release in RELEASES}
    for release, folder in folders.items():
        shutil.unpack_archive(release / "stored.tar.xz", folder)
    yield folders
    for folder in folders.values():
        shutil.rmtree(folder)


def differences(old, new, tolerance, place=""):
    """Where `new` fails to give what `old` gave. It may have more keys, and more rows."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{place}/{key} is gone" for key in old if key not in new]
        for key in old.keys() & new.keys():
            found += differences(old[key], new[key], tolerance, f"{place}/{key}")
        return found
    if isinstance(old, list) and isinstance(new, list) and new:
        if old and isinstance(old[0], dict):
            nearest = (
                min((differences(row, one, tolerance, f"{place}/{n}") for one in new), key=len)
                for n, row in enumerate(old)
            )
            return [difference for found in nearest for difference in found]
        if len(old) == len(new):
            return differences(dict(enumerate(old)), dict(enumerate(new)), tolerance, place)
    if type(old) in (int, float) and type(new) in (int, float):
        same = math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)
    else:
        same = old == new
    return [] if same else [f"{place} was {old!r:.80} and is {new!r:.80}"]


@pytest.mark.parametrize(("release", "name", "case"), list(entries("cases.json")))
def test_what_a_release_stored_opens_resumes_and_gives_the_same(
    release, name, case, unpacked, tmp_path, monkeypatch
):
    work = shutil.copytree(unpacked[release], tmp_path / "work")
    monkeypatch.chdir(work)
    patterns = FINISHED_WORK.get(case["kind"], ())
    finished = [path for pattern in patterns for path in Path(case["folder"]).glob(pattern)]
    for path in finished:
        os.utime(path, (0, 0))
    default_folders = set(Path("runs").iterdir())

    if flags := KEEPING_FLAGS.get((release.name, name)):
        case = case | {"command": case["command"] + flags}
    gives = replay(case)

    assert set(Path("runs").iterdir()) == default_folders
    assert [path for path in finished if path.stat().st_mtime] == []
    if case["kind"] == "sweep":
        # A stored record that is no longer found is made again, under another name.
        records = Path(case["folder"]).glob("records/*.json")
        trained = [path for path in records if not path.stem.endswith("theory")]
        assert len(trained) == len(gives["rerun"]["rows"]), "finished runs were trained again"
    for stage, gave in case["gave"].items():
        tolerance = TOLERANCES[case["kind"]]
        if stage == "rerun":
            tolerance = RETRAINING_TOLERANCES.get(name, tolerance)
        assert differences(gave, gives[stage], tolerance, stage) == []
    monkeypatch.undo()
    shutil.rmtree(work)


def test_a_pooled_vae_is_kept_beside_its_successor(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked[FIRST_RELEASE], tmp_path / "work"))
    outputs = Path("outputs", "gpt2-ft-seed0-strength1", "food.tsv")
    kept = [Path("table2", outputs), Path("table2/pretrained/gpt2-ft-seed0.safetensors")]
    before = [path.read_bytes() for path in kept]
    command = stored(FIRST_RELEASE, "cases.json")["table2"]["command"]
    run(command.replace("cpvae gpt2-ft matte-edit", "gpt2-ft"))
    assert [Path("table2/superseded/1", outputs).read_bytes(), kept[1].read_bytes()] == before


@pytest.mark.parametrize(("release", "module", "names"), list(entries("interface.json", "names")))
def test_released_names_and_arguments_remain(release, module, names):
    broken = interface.broken_names(names, interface.public_names(module))
    assert broken == CHANGED_DEFAULTS.get((release.name, module), [])


@pytest.mark.parametrize(("release", "words", "flags"), list(entries("interface.json", "flags")))
def test_released_flags_remain(release, words, flags):
    assert interface.broken_flags(flags, interface.flags(words)) == []


@pytest.mark.parametrize(("place", "words"), STORED_SETTINGS.items())
def test_later_settings_have_a_version_1_value(place, words):
    """A replay misses a field that only some systems are keyed on."""
    settings, first = pkgutil.resolve_name(place), stored(FIRST_RELEASE, "interface.json")
    released = {flag.removeprefix("--").replace("-", "_") for flag in first["flags"][words]}
    public = first["names"].get(place.partition(":")[0], {}).get(settings.__name__, {})
    released |= set(public.get("parameters", ()))
    later = [field for field in dataclasses.fields(settings) if field.name not in released]
    assert [field.name for field in later if "version_1" not in field.metadata] == []


def test_the_first_release_is_frozen():
    assert FIRST_RELEASE in RELEASES


def test_additions_pass_and_changes_do_not():
    old = {"rows": [{"name": "vae", "r2": 0.5}], "values": [1.0, 2.0]}
    more = {"rows": [{"name": "new"}, {"name": "vae", "r2": 0.5001, "revision": 1}], "extra": 1}
    assert differences(old, old | more, 1e-3) == []
    for change in ({"rows": [{"name": "vae", "r2": 0.51}]}, {"rows": []}, {"values": [1.0]}):
        assert differences(old, old | change, 1e-3)

    def names(**parameters):
        return {"fit": {"parameters": parameters}}

    released = names(x={"position": 0})
    assert interface.broken_names(released, names(x={"position": 0}, y={"default": "1"})) == []
    assert interface.broken_names(released, names(x={"position": 0}, y={}))
    assert interface.broken_names(released, names(x={"position": 1}))
