from ._experiment import Experiment as Experiment
from ._results import Results as Results
from ._sweep import run_sweep as run_sweep
