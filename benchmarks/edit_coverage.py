"""What `--min-confidence` buys: the share of sentences that are edited, and how good those are.

    python benchmarks/edit_coverage.py OUTPUTS.confidence.json SCORES.csv

The first is what edit_transfer.py wrote beside its outputs. The second is what
`evaluate --clean --per-sentence` wrote about those outputs.
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np

from theory_checks._common.errors import require

THRESHOLDS = (0.0, 0.3, 0.5, 0.7, 0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("confidences", type=Path)
    parser.add_argument("scores", type=Path)
    arguments = parser.parse_args()
    with arguments.scores.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    given = json.loads(arguments.confidences.read_text(encoding="utf-8"))
    require(
        [output.split() for output, _ in given] == [row["output"].split() for row in rows],
        "the two files are about different outputs",
    )
    confidences = np.array([confidence for _, confidence in given], dtype=float)
    chances = np.array([float(row["p_clean"]) for row in rows])
    clean = np.array([float(row["clean"]) for row in rows])
    print("least confidence; edited, %; of those, p_clean and clean; of all, p_clean and clean")
    for least in THRESHOLDS:
        if (edited := confidences >= least).any():
            print(
                f"{least}; {100 * edited.mean():.1f}; {chances[edited].mean():.3f}, "
                f"{clean[edited].mean():.1f}; {(chances * edited).mean():.3f}, "
                f"{(clean * edited).mean():.1f}"
            )


if __name__ == "__main__":
    main()
