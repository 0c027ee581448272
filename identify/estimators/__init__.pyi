from ._fitted import FittedModel as FittedModel
from ._protocol import Encodes as Encodes
from ._protocol import Estimator as Estimator
from ._protocol import Latents as Latents
from ._settings import ESTIMATORS as ESTIMATORS
from ._settings import TrainingSettings as TrainingSettings
