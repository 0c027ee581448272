"""A sweep's time and memory at 10 times the samples, the observed dimensions and the runs.

Each sweep is a process of its own with one worker. The cost of start-up, taken from a sweep that
hardly works, is subtracted, since it would flatter the ratios.
"""

import argparse
import os
import subprocess
import sys
import tempfile

BASE = {"samples": 20_000, "observed-dim": 32, "seeds": 2}
IDLE = {"samples": 100, "test-samples": 100, "seeds": 1, "steps": 1, "refine-steps": 1}


def measure(settings: dict[str, int]) -> tuple[float, float]:
    """CPU seconds and peak memory, in the system's unit."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "identify.sweep", "--violate=none", f"--out={folder}"]
        command += ["--estimators=matte-refined", "--workers=1", "--device=cpu"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400, help="few, so that the rest shows")
    steps = parser.parse_args().steps
    base = BASE | {"steps": steps, "refine-steps": steps // 5}
    idle, usual = measure(IDLE), measure(base)
    for name, value in BASE.items():
        larger = measure(base | {name: 10 * value})
        time, memory = ((c - a) / (b - a) for a, b, c in zip(idle, usual, larger, strict=True))
        print(
            f"{name} × 10: time × {time:.1f}, memory × {memory:.1f}; with start-up, "
            f"× {larger[0] / usual[0]:.1f} and × {larger[1] / usual[1]:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
