from ._experiment import Experiment as Experiment
from ._grid import Grid as Grid
from ._grid_results import GridResults as GridResults
from ._grid_run import run_grid as run_grid
from ._results import Results as Results
from ._sweep import run_sweep as run_sweep
