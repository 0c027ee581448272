"""The grid behind the default weights of `matte`, on development seeds only."""

from itertools import product
from statistics import mean

from joblib import Parallel, delayed

from generators import Generator, GeneratorSettings
from identify.estimators import TrainingSettings
from identify.estimators._models import Shape
from identify.sweep import Experiment
from identify.sweep._runs import Setup, run_stack
from theory_checks._common.devices import one_thread

SEEDS = range(1000, 1003)
SPARSITY_WEIGHTS, PARTIAL_WEIGHTS = (0.1, 1.0, 10.0), (0.01, 0.1, 1.0)


def row(sparsity: float, partial: float) -> str:
    training = TrainingSettings(lambda_sparsity=sparsity, lambda_partial=partial)
    families = GeneratorSettings(family="sine"), GeneratorSettings(family="tanh")
    with one_thread():
        generators = [Generator(family, seed=seed) for family in families for seed in SEEDS]
        setup = Setup(Shape(32, 4, 2, 4), training, Experiment.samples, Experiment.test_samples)
        runs = run_stack("matte", generators, setup, "cpu")
    cells = [f"{sparsity:g}", f"{partial:g}"]
    for score in ("r2_content", "r2_style"):
        found = [run["scores"].get(score, 0) for run in runs]
        cells.append(f"{mean(found):.2f} [{min(found):.2f}, {max(found):.2f}]")
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| λ sparsity | λ partial | R² content | R² style |\n|--:|--:|---|---|")
    jobs = (delayed(row)(*weights) for weights in product(SPARSITY_WEIGHTS, PARTIAL_WEIGHTS))
    for line in Parallel(n_jobs=2, return_as="generator")(jobs):
        print(line, flush=True)
