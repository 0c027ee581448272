"""`identify.score` gives the same scores from every kind of file."""

import json

import numpy as np
import pytest

RNG = np.random.default_rng(0)
TRUTH = RNG.normal(size=(120, 3))
ESTIMATE = TRUTH + RNG.normal(size=(120, 3)) * [0.1, 0.2, 1]
IDS = np.arange(120)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    def table(name, header, *columns):
        np.savetxt(name, np.column_stack(columns), "%.17g", ",", header=header, comments="")

    monkeypatch.chdir(tmp_path)
    for name, z in (("truth", TRUTH), ("estimate", ESTIMATE)):
        np.savez(name, c=z[:, :2], s=z[:, 2:])
        np.save(name, z)
        table(f"{name}.csv", "id,Style,c_0,c_1", IDS, z[:, 2], z[:, :2])
    table("unnamed.csv", "n,z1,z2,z3", IDS, ESTIMATE)
    table("numbered.csv", "10,20,30", TRUTH)
    table("reversed.csv", "id,c1,c2,s1", IDS[::-1], ESTIMATE[::-1])
    np.savez("huge.npz", c=ESTIMATE[:, :2] * 1e200, s=ESTIMATE[:, 2:] * 1e-200)
    np.save("wide.npy", np.zeros((120, 1030)))
    np.savez("newer.npz", format=99, content=TRUTH)


@pytest.mark.parametrize(
    "words",
    [
        "truth.csv estimate.csv",
        "truth.npz estimate.csv",
        "truth.npz huge.npz",
        "truth.npy estimate.npy --content-dim 2",
        "truth.npy estimate.npz --truth-content-dim 2",
        "truth.csv unnamed.csv --content-dim 2 --drop-column n",
        "numbered.csv estimate.csv --content-dim 2 --truth-header 1",
    ],
)
def test_tables_score_as_archives_do(command, words):
    expected = json.loads(command("identify.score", "truth.npz", "estimate.npz", "--json").out)
    assert expected["r2_content"] > 0.9 > expected["r2_style"]
    outcome = command("identify.score", *words.split(), "--json")
    assert json.loads(outcome.out) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("truth.npz estimate.npy", "add --content-dim N"),
        ("truth.npz estimate.npy --content-dim 3", "need at least one each"),
        ("truth.npz estimate.csv --content-dim 1", "names 2 content column(s), not 1"),
        ("truth.npz unnamed.csv --content-dim 2", "--drop-column n"),
        ("truth.npz estimate.csv --drop-column ide", "no table has a column 'ide'"),
        ("numbered.csv estimate.npz --content-dim 2", "--truth-header 1"),
        ("truth.csv reversed.csv", "line 2, column 'id' is '119'"),
        ("truth.npz wide.npy --content-dim 2", "the limit is 1024"),
        ("truth.npz estimate.npz --scores reconstruction", "files of latents do not give"),
        ("truth.npz newer.npz", "has format 99"),
    ],
)
def test_what_is_unclear_is_refused(command, words, cause):
    command("identify.score", *words.split()).refused(cause)


def test_a_users_score(command, own_module):
    class Width:
        def __init__(self):
            self.columns = {"width": "Width"}

        def __call__(self, case):
            return {"width": case.truth.c.shape[1]}

    own_module("mine", Width)
    outcome = command("identify.score", "truth.npz", "estimate.npz", "--scores", "mine:Width")
    assert outcome.out.splitlines()[-1].split() == ["width", "2.000"]
