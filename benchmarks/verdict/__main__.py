"""Set the verdict's limits on one range of seeds, and measure its errors on another.

Both steps resume. `evaluate` needs what `calibrate` stored, to leave out each family in turn.
"""

import argparse
from pathlib import Path

from identify.trust._checks import LIMITS

from .calibration import CANDIDATES, blocks_of, calibrate
from .fits import measure, read_records
from .tables import error_tables

_CALIBRATION_SEED = 2000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdict", description=__doc__)
    parser.add_argument("step", choices=("calibrate", "evaluate"))
    parser.add_argument("--seed", type=int, default=9000, help="the first of the evaluation")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/verdict"))
    arguments = parser.parse_args()
    measure(arguments.out / "calibration", _CALIBRATION_SEED, True, arguments.workers)
    calibration = blocks_of(read_records(arguments.out / "calibration"))
    if arguments.step == "calibrate":
        limits = calibrate(calibration)
        for name in CANDIDATES:
            print(f"{name}: {limits[name]} (in use: {LIMITS[name]})")
        return
    folder = arguments.out / f"evaluation-{arguments.seed}"
    measure(folder, arguments.seed, False, arguments.workers)
    print(error_tables(calibration, blocks_of(read_records(folder))))


if __name__ == "__main__":
    main()
