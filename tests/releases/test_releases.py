"""Today's code against every frozen release. README.md says what is frozen, and how."""

import dataclasses
import hashlib
import json
import math
import os
import pkgutil
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from . import interface
from .commands import run
from .observations import OPENERS, data_set, edit_readings, printed, rows_of


class Break(NamedTuple):
    """CHANGELOG.md must hold `words`. Released commands that match `commands` get `flags`, the
    upgrade step. `excuses` matches what a comparison with the release then finds."""

    words: str
    commands: str | None = None
    flags: str = ""
    excuses: str | None = None


BREAKS = (
    Break("--steps"),  # caps real steps
    Break("0,1"),  # as a support's header, is refused
    Break("fails in every run"),  # a sweep then exits non-zero
    Break("--workers"),  # are waited for on Dask
    Break("restart", excuses="fit: the default of restart was True"),
    Break("--min-confidence", excuses=r".*: the default of min_confidence was 0\.0"),
    Break(
        "--allow-untrusted", commands="identify.encode .* --style-of-", flags="--allow-untrusted"
    ),
    Break(
        "--penalty irm --lambda-doublings 0",
        commands="text_pipeline confounders train",
        flags="--penalty irm --lambda-doublings 0",
        excuses="ConfounderSettings: the default of penalty was 'irm'",
    ),
    Break("CNN judge", excuses=r".*/(accuracy|g_|judge)\S* was .*"),  # is trained anew
    Break("--search classic", excuses="--search has lost choices"),
    Break("--model matte"),  # is needed where a setting alone chose the LSTM
    Break(
        "--optimiser auto",
        excuses="--optimiser has lost choices|.*: the default of .*optimiser(=| was )'auto'.?",
    ),
    Break("--vae-latent", excuses=r"(--vae-latent|PretrainedSettings(: |\.)vae_latent) is gone"),
    Break("--rule paper"),
    Break("--columns r2_content r2_style mcc", excuses="combine_sweeps: the default of columns .*"),
    Break("matte-refined", excuses="fit: the default of estimator was 'matte-refined'"),
)
# The snapshot also has members that no page of the docs named. These went without notice.
UNDOCUMENTED = (
    "FittedModel.lost_share is gone",
    "ModelSpec.reads_domains is gone",
    "System.is_version_1 is gone",
    "TextScore.on_request is gone",
)

HERE = Path(__file__).parent
FIRST_RELEASE = HERE / "e86ebe3"
RELEASES = (FIRST_RELEASE, HERE / "3dd9dfd")
# Absolute and relative errors, for other CPUs. A text's scores are percentages.
TOLERANCES = {"seeds": 1e-5, "data set": 1e-5, "fit": 1e-3, "table": 1e-3, "text run": 0}
ROUNDED, PERCENT = 1e-6, 1e-2
# The first release's record of an opened folder also lists these, which the archive itself holds.
IN_THE_ARCHIVE = ("files", "weights", "latents.npz", "error")
# Running these again would take seconds, and show no more than the other cases do.
NOT_REPEATED = re.compile(r"e86ebe3-(fit (?!matte-refined|vae)|half a sweep of every estimator)")
# What takes time to make.
FINISHED_WORK = {
    "fit": ("latents.npz", "model.safetensors"),
    "sweep": ("**/records/*",),
    "text run": ("model.safetensors", "styles/*", "domains/*"),
    "parts": ("*",),
    "experiment": (
        "**/model.safetensors",
        "pretrained/*.safetensors",
        "outputs/**/*.tsv",
        "scores/*",
    ),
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
    "text_pipeline._experiments.settings:PretrainedSettings": "text_pipeline experiment table2",
    "text_pipeline._experiments.settings:ParaphraseSettings": (
        "text_pipeline experiment punctuation"
    ),
    "text_pipeline._experiments.settings:ConfoundedEditSettings": (
        "text_pipeline experiment punctuation"
    ),
}


def stored(release, name):
    return json.loads((release / name).read_text(encoding="utf-8"))


def cases(*kinds, opening=False):
    """Runs a test, in a copy of the archive, for the cases of these kinds that open, or repeat."""
    chosen = []
    for release in RELEASES:
        for name, case in stored(release, "cases.json").items():
            label = f"{release.name}-{name}"
            repeats = case.get("repeats", True) and not NOT_REPEATED.match(label)
            if case["kind"] in kinds and (case["opens"] if opening else repeats):
                chosen.append(pytest.param(release, case, id=label))
    return lambda test: pytest.mark.usefixtures("in_the_archive")(
        pytest.mark.parametrize(("release", "case"), chosen)(test)
    )


def entries(section):
    for release in RELEASES:
        for name, entry in stored(release, "interface.json")[section].items():
            yield pytest.param(name, entry, id=f"{release.name}-{name}")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folders = {release: tmp_path_factory.mktemp(release.name) for release in RELEASES}
    for release, folder in folders.items():
        shutil.unpack_archive(release / "stored.tar.xz", folder)
    yield folders
    for folder in folders.values():
        shutil.rmtree(folder)


@pytest.fixture
def in_the_archive(release, unpacked, tmp_path, monkeypatch):
    """Links are as good as copies, since a write replaces its file. Figures are made, but not
    rendered, which is slow and does not depend on the release."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    monkeypatch.chdir(shutil.copytree(unpacked[release], tmp_path / "work", copy_function=os.link))
    yield
    monkeypatch.undo()
    shutil.rmtree(tmp_path / "work")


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


def upgraded(command):
    steps = [one.flags for one in BREAKS if one.commands and re.match(one.commands, command)]
    return " ".join([command, *steps])


def unexcused(faults):
    excuses = [*UNDOCUMENTED, *(one.excuses for one in BREAKS if one.excuses)]
    return [fault for fault in faults if not any(re.fullmatch(one, fault) for one in excuses)]


def digest(path):
    return hashlib.sha256(path.read_bytes()).digest()


def finished_work(case):
    patterns = FINISHED_WORK[case["kind"]]
    return {path: digest(path) for one in patterns for path in Path(case["folder"]).glob(one)}


def repeat(case):
    """The released command must find its folder. Gives its standard error."""
    default_folders = set(Path("runs").iterdir())
    _, said = run(upgraded(case["command"]))
    assert set(Path("runs").iterdir()) == default_folders
    return said


def repeat_leaving_alone(case):
    before = {path: path.stat().st_mtime_ns for path in finished_work(case)}
    said = repeat(case)
    assert {path: path.stat().st_mtime_ns for path in before} == before
    return said


def lost(work, folder):
    """What is nowhere in the folder any more, not even under superseded/."""
    kept = {digest(path) for path in Path(folder).rglob("*") if path.is_file()}
    return [path for path, content in work.items() if content not in kept]


@cases(*OPENERS, opening=True)
def test_it_opens_with_its_values(release, case):
    gave = {key: one for key, one in case["gave"]["opened"].items() if key not in IN_THE_ARCHIVE}
    opened = OPENERS[case["kind"]](case)
    if case.get("folder") == "edit":  # the search that turns its parts into sentences may improve
        assert opened["transfers"].keys() == gave.pop("transfers").keys()
        assert not re.search(
            "stale|bland|greasy|awful|terrible", str(opened["transfers"]["positive x1"])
        )
        read = stored(HERE, "edit_readings.json")[release.name]
        assert differences(read, edit_readings("edit"), TOLERANCES["fit"]) == []
    assert differences(gave, opened, TOLERANCES[case["kind"]]) == []


@cases("printed")
def test_stored_files_get_the_same_scores(case):
    scores = printed(upgraded(case["command"]))
    assert unexcused(differences(case["gave"]["printed"], scores, PERCENT)) == []


@cases("data set", "table")
def test_a_command_that_trains_nothing_writes_the_same(case):
    read, path = {"data set": data_set, "table": rows_of}[case["kind"]], Path(case["folder"])
    before = read(path)
    path.unlink()
    repeat(case)
    assert differences(before, read(path), TOLERANCES[case["kind"]]) == []


@cases("call")
def test_a_released_call_works(case):
    path = Path(case["folder"])
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    repeat(case)
    assert path.exists()


@cases("fit")
def test_a_fit_is_replaced_by_its_own_revision_alone(case):
    def made_by():
        description = stored(Path(case["folder"]), "fit.json")
        return description.get("revision", 1), description.get("options", {})

    work, before = finished_work(case), made_by()
    repeat(case)
    assert made_by() == before or lost(work, case["folder"]) == []


@pytest.mark.slow
@cases("sweep")
def test_a_sweep_shows_each_stored_run_under_its_own_revision(case):
    results = Path(case["folder"], "results.csv")
    rows = rows_of(results) if results.exists() else []
    runs = [path for path in finished_work(case) if "-theory" not in path.name]
    repeat_leaving_alone(case)

    assert runs
    for path in runs:
        record, folder = json.loads(path.read_text()), path.parents[1]
        shown = {key: record[key] for key in ("estimator", "seed", "status")}
        shown["revision"] = record.get("revision", 1)
        apart = folder / "superseded.csv"
        if apart.exists() and path.name in apart.read_text():
            shown["r2_style"] = record["scores"]["r2_style"]
            assert differences([shown], rows_of(apart), ROUNDED) == []
            rows = [row for row in rows if row["estimator"] != record["estimator"]]
        else:
            for block, trusted in record.get("verdict", {}).get("trusted", {}).items():
                shown[f"trusted_{block}"] = "" if trusted is None else str(trusted)
            shown |= record["scores"]
            assert differences([shown], rows_of(folder / "results.csv"), ROUNDED) == []
    if rows:
        now = rows_of(results)
        assert differences(rows, now, ROUNDED) == []
        assert list(now[0])[: len(rows[0])] == list(rows[0]), "new columns go at the end"


@cases("text run")
def test_a_text_run_is_left_alone_or_resumed(case):
    said = repeat_leaving_alone(case)
    assert ("resuming at step" in said) == (not case["opens"])
    assert Path(case["folder"], "model.safetensors").exists()


@cases("parts")
def test_the_parts_of_a_transfer_are_kept(case):
    assert finished_work(case)
    repeat_leaving_alone(case)


@pytest.mark.slow
@cases("experiment")
def test_an_experiment_keeps_its_work_and_the_scores_of_unchanged_outputs(case):
    folder, work = Path(case["folder"]), finished_work(case)
    (table,) = folder.glob("*.csv")
    rows = rows_of(table)
    repeat(case)

    assert lost(work, folder) == []
    replaced = [path.as_posix() for path in folder.glob("superseded/*/outputs/*")]
    # Rows with intervals are of stored outputs. Others ran networks that the archive coarsens.
    same = [
        row
        for row in rows
        if row["bleu_low"] != "" and not any(f"/{row['system']}-seed" in one for one in replaced)
    ]
    assert unexcused(differences(same, rows_of(table), PERCENT)) == []


@pytest.mark.parametrize("estimator", ["vae", "matte-tangent"])
def test_a_fit_by_a_later_revision_is_refused_by_name(estimator, unpacked, tmp_path):
    from identify.estimators import FittedModel
    from theory_checks import InputError

    folder = shutil.copytree(unpacked[RELEASES[-1]] / f"fit-{estimator}", tmp_path / "fit")
    (folder / "model.json").write_text(json.dumps(stored(folder, "model.json") | {"revision": 99}))
    with pytest.raises(InputError, match=f"revision 99 of {estimator}.*upgrade"):
        FittedModel.load(folder)


@pytest.mark.parametrize(("module", "names"), list(entries("names")))
def test_released_names_and_arguments_remain(module, names):
    assert unexcused(interface.broken_names(names, interface.public_names(module))) == []


@pytest.mark.parametrize(("words", "flags"), list(entries("flags")))
def test_released_flags_remain(words, flags):
    assert unexcused(interface.broken_flags(flags, interface.flags(words))) == []


def test_the_changelog_names_each_break():
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [one.words for one in BREAKS if one.words not in changelog] == []


@pytest.mark.parametrize(("place", "words"), STORED_SETTINGS.items())
def test_later_settings_have_a_version_1_value(place, words):
    """A replay misses a field that only some systems are keyed on."""
    settings, first = pkgutil.resolve_name(place), stored(FIRST_RELEASE, "interface.json")
    released = {flag.removeprefix("--").replace("-", "_") for flag in first["flags"][words]}
    public = first["names"].get(place.partition(":")[0], {}).get(settings.__name__, {})
    released |= set(public.get("parameters", ()))
    later = [field for field in dataclasses.fields(settings) if field.name not in released]
    assert [field.name for field in later if "version_1" not in field.metadata] == []


def test_every_frozen_release_is_tested():
    assert {path.parent for path in HERE.glob("*/cases.json")} == set(RELEASES)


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
