import csv
from dataclasses import replace

import numpy as np
import pytest
import torch

from generators import GeneratorSettings
from identify.estimators import Latents, TrainingSettings
from identify.sweep import Experiment, _jobs, run_sweep
from theory_checks import InputError

SMALL = Experiment(
    violate="none",
    samples=300,
    test_samples=150,
    generator=GeneratorSettings(content_dim=2, style_dim=1, observed_dim=16),
    training=TrainingSettings(steps=10, refine_steps=5, starts=1),
)
FLAGS = [
    *("--samples", 300, "--test-samples", 150, "--steps", 10, "--refine-steps", 5, "--starts", 1),
    *("--content-dim", 2, "--style-dim", 1, "--observed-dim", 16, "--device", "cpu"),
]


class FirstColumns:
    name = "first <b>columns</b>, $x$"

    def fit(self, x, u, *, content_dim, style_dim, seed):
        if seed == 1:
            raise RuntimeError("no luck")
        self.scale = np.nan if seed == 2 else 1
        return self

    def encode(self, x, u):
        return Latents(self.scale * x[:, :2], x[:, 2:3])


def test_the_main_job(command, tmp_path):
    def sweep(folder, workers):
        flags = [*FLAGS, "--seeds", 1, "--seed", 7, "--workers", workers, "--out", folder]
        outcome = command("identify.sweep", "--violate", "iii", *flags)
        assert outcome.status == 0 and "matte-refined" in outcome.out, outcome.err
        return (folder / "results.csv").read_text()

    table = sweep(tmp_path / "a", workers=1)
    rows = list(csv.DictReader(table.splitlines()))
    assert [(r["level"], r["estimator"], r["seed"], r["assumptions_hold"]) for r in rows] == [
        (str(level), name, "7", str(level == 0))
        for level in range(4)
        for name in ("vae", "matte", "matte-refined")
    ]
    for row in rows:
        directions = row["r2_style_from_estimate"], row["r2_style_from_truth"]
        assert float(row["r2_style"]) == min(map(float, directions))
    assert rows[0]["style_certified"] == "True" and rows[0]["rival_r2_style"] == ""
    assert rows[-1]["content_certified"] == "False" and float(rows[-1]["rival_r2_style"]) < 0.7
    assert (tmp_path / "a/scores.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "a/supports-iii.pdf").read_bytes().startswith(b"%PDF")
    report = (tmp_path / "a/report.html").read_text()
    assert report.count('src="') == report.count('src="data:image/png') == 2
    assert "neither theorem applies" in report and "are certified" in report
    assert sweep(tmp_path / "b", workers=2) == table


def test_an_interrupted_sweep_keeps_finished_runs(tmp_path, monkeypatch):
    trained, run_stack = [], _jobs.run_stack

    def interrupted_once(name, *arguments):
        trained.append(name)
        if trained == ["vae", "indep"]:
            raise KeyboardInterrupt
        return run_stack(name, *arguments)

    monkeypatch.setattr(_jobs, "run_stack", interrupted_once)
    options = {"estimators": ["vae", "indep"], "seeds": [0], "out": tmp_path, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        run_sweep(SMALL, **options)
    assert [row["estimator"] for row in run_sweep(SMALL, **options).rows] == ["vae", "indep"]
    assert trained == ["vae", "indep", "indep"]
    with pytest.raises(InputError, match="its samples is 300, not 400"):
        run_sweep(replace(SMALL, samples=400), **options)


def test_a_diverged_run_is_a_flagged_row(tmp_path):
    wild = replace(SMALL, training=replace(SMALL.training, learning_rate=1e12))
    results = run_sweep(wild, seeds=[0], out=tmp_path, workers=1)
    assert [(row["status"], row["r2_content"]) for row in results.rows] == [("diverged", None)] * 3
    assert "says nothing about identifiability" in (tmp_path / "report.html").read_text()


def test_an_own_estimator_joins(tmp_path):
    results = run_sweep(SMALL, estimators=[FirstColumns()], seeds=range(3), out=tmp_path, workers=1)
    assert [row["status"] for row in results.rows] == ["ok", "failed", "diverged"]
    assert 0 < results.rows[0]["mcc"] < 1 and "no luck" in results.rows[1]["note"]
    assert "<b>columns" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--violate iv", "invalid choice"),
        ("--seeds 0", "1 to 1000 seeds"),
        ("--samples 5", "at least 100"),
        ("--observed-dim 4", "cannot be invertible"),
        ("--estimators vae vae", "listed twice"),
        ("--device cuda", "cuda is unavailable"),
    ],
)
def test_bad_settings_are_refused_before_training(command, tmp_path, monkeypatch, flags, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    command("identify.sweep", "--out", tmp_path / "out", *flags.split()).refused(cause)
    assert not (tmp_path / "out").exists()


def test_someone_elses_results_are_left_alone(command, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    command("identify.sweep", "--out", tmp_path).refused("holds another experiment")
    assert (tmp_path / "results.csv").read_text() == "mine"
