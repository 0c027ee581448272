"""A sweep's time and memory at 10 times the samples, the observed dimensions and the runs.

Each sweep is a process of its own with one worker. Start-up flatters the plain ratios, so it also
compares the slope from 5 to 10 times with that from 1 to 5 times, in which fixed costs cancel.
Linear growth gives 1, and quadratic growth 2.5.
"""

import argparse
import os
import subprocess
import sys
import tempfile

BASE = {"samples": 20_000, "observed-dim": 32, "seeds": 2}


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
    usual = measure(base)
    for name, value in BASE.items():
        larger = (measure(base | {name: factor * value}) for factor in (5, 10))
        for cost, one, five, ten in zip(("time", "memory"), usual, *larger, strict=True):
            slopes = ((ten - five) / 5) / ((five - one) / 4)
            print(
                f"{name}, {cost}: × {five / one:.2f} at 5 times, × {ten / one:.2f} at 10 times; "
                f"ratio of slopes {slopes:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
