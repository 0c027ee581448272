from ._experiment import Experiment as Experiment
from ._grid import Grid as Grid
from ._results import GridResults as GridResults
from ._results import Results as Results
from ._run import run_grid as run_grid
from ._run import run_sweep as run_sweep
