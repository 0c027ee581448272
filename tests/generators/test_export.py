import json

import numpy as np
import pytest

from generators import Generator, GeneratorSettings, Violation


def test_export_holds_the_generators_samples(command, tmp_path):
    path = tmp_path / "data.npz"
    outcome = command("generators", "--out", path, "--samples", 120, "--seed", 4, "--violate", "2")
    assert "assumption 2 is broken" in outcome.out
    generator, stored = Generator(violation=Violation("2"), seed=4), np.load(path)
    for name, values in vars(generator.sample(120)).items():
        np.testing.assert_array_equal(stored[name], values)
    donated = stored["s_exogenous"][stored["donor"]]
    expected = generator.counterfactual(stored["c"], stored["u"], donated)
    np.testing.assert_array_equal(stored["x_counterfactual"], expected)
    assert stored["format"] == 1
    assert json.loads(str(stored["description"]))["assumptions_hold"] is False

    command("generators", "--out", path).refused("--overwrite")
    assert len(np.load(path)["x"]) == 120


def test_an_own_support(command, tmp_path):
    (support := tmp_path / "support.csv").write_text("c1;s1\n1;0\n1;0\n1;1\n0;1\n")
    path = tmp_path / "data.npz"
    command("generators", "--out", path, "--support", support, "--content-dim", 1, "--samples", 5)
    assert np.load(path)["support"].tolist() == [[1, 0], [1, 0], [1, 1], [0, 1]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--observed-dim 5", "cannot be invertible"),
        ("--content-dim 0", "at least 1"),
        ("--noise nan", "finite"),
        ("--style-rows 30", "style-rows < content-rows"),
        ("--content-rows 32", "Assumption 2 cannot hold"),
        ("--content-rows 32 --violate 2 --degree 0.5", "Assumption 2 cannot hold"),
        ("--content-dim 1 --style-dim 1 --content-rows 20", "reach at most 26 of the 32"),
        ("--degree 0.5", "needs --violate"),
        ("--samples 0", "at least one sample"),
        ("--samples 1000000000", "limit"),
        ("--seed -1", "negative"),
    ],
)
def test_impossible_settings(command, tmp_path, flags, cause):
    command("generators", "--out", tmp_path / "data.npz", *flags.split()).refused(cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("violate", ["none", "iii", "2"])
@pytest.mark.parametrize("style_dim", [1, 2])
def test_the_default_sizes_suit_one_content_latent(violate, style_dim):
    settings = GeneratorSettings(content_dim=1, style_dim=style_dim)
    generator = Generator(settings, Violation(violate))
    assert generator.support.matrix.any(axis=1).all()
    assert generator.label.assumptions_hold == (violate == "none")


def test_content_on_every_row_breaks_assumption_2():
    generator = Generator(GeneratorSettings(content_rows=32), Violation("2"))
    assert generator.support.content.all() and not generator.label.checks["2"]


def test_long_work_shows_progress(command, tmp_path, monkeypatch):
    monkeypatch.setattr("theory_checks._common.log._SECONDS_BETWEEN_LINES", 0)
    lines = command("generators", "--out", tmp_path / "data.npz", "--samples", 5).err.splitlines()
    shares = [int(line.split()[-1].rstrip("%")) for line in lines if "building" in line]
    assert len(shares) > 20 and shares == sorted(shares) and lines[-1].endswith("sampling: 100%")
