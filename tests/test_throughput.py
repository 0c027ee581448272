import runpy
import sys
from pathlib import Path


def test_the_gpu_benchmark_runs_on_the_meta_device(monkeypatch, capsys):
    flags = "--device meta --models 1 16 --steps 1 --text-steps 1 --text-preset tiny"
    monkeypatch.setattr(sys, "argv", ["throughput.py", *flags.split()])
    runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/throughput.py"), run_name="__main__")
    shown = capsys.readouterr().out
    assert shown.count("runs a second") == 2 and "sentences a second" in shown
