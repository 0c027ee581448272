"""The grid behind the default weights of `matte`, on development seeds only. It sees the truth."""

from collections import defaultdict
from statistics import mean

from identify.sweep import Grid, run_grid

GRID = Grid(
    vary={
        "lambda_sparsity": [0.1, 1.0, 10.0],
        "lambda_partial": [0.01, 0.1, 1.0],
        "family": ["sine", "tanh"],
    },
    fixed={"optimiser": "adam"},
    estimators=["matte"],
    seeds=range(1000, 1003),
)


def main() -> None:
    by_weights = defaultdict(list)
    for row in run_grid(GRID).rows:
        by_weights[row["lambda_sparsity"], row["lambda_partial"]].append(row)
    print("| λ sparsity | λ partial | R² content | R² style |\n|--:|--:|---|---|")
    for weights, rows in by_weights.items():
        cells = [f"{weight:g}" for weight in weights]
        for score in ("r2_content", "r2_style"):
            found = [row[score] or 0 for row in rows]
            cells.append(f"{mean(found):.2f} [{min(found):.2f}, {max(found):.2f}]")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
