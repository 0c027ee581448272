from ._model.run import Run as Run
from ._model.settings import TextSettings as TextSettings
from ._model.train import train as train
from ._scoring.evaluate import evaluate as evaluate
from ._scoring.settings import Judges as Judges
