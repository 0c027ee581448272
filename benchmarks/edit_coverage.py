"""What `--min-confidence` buys: the share of sentences that are edited, and how good those are.

    python benchmarks/edit_coverage.py RUN SCORES.csv [--domain yelp] [--search careful]

SCORES is what `evaluate --clean --per-sentence` wrote about that search's outputs.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from text_pipeline import Run
from text_pipeline._data.labels import SENTIMENTS
from theory_checks._common.errors import require

THRESHOLDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("scores", type=Path)
    parser.add_argument("--domain", default="yelp")
    parser.add_argument("--search", default="careful")
    arguments = parser.parse_args()
    with arguments.scores.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    run, confidences = Run(arguments.run).with_preset(arguments.search), np.full(len(rows), -1.0)
    for target, style in enumerate(SENTIMENTS):
        places = [at for at, row in enumerate(rows) if int(row["target_label"]) == target]
        sources = [rows[at]["source"] for at in places]
        for at, one in zip(
            places, run.explain(sources, to=style, domain=arguments.domain), strict=True
        ):
            require(one.output == rows[at]["output"], f"row {at + 1} is not this search's output")
            if one.confidence is not None:
                confidences[at] = one.confidence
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
