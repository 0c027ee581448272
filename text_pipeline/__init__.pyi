from ._edit.settings import EditSettings as EditSettings
from ._model.settings import TextSettings as TextSettings
from ._run import Edit as Edit
from ._run import Rewrite as Rewrite
from ._run import Run as Run
from ._scoring.evaluate import evaluate as evaluate
from ._scoring.settings import Judges as Judges
from ._train import train as train
