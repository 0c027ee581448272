from ._dataset import Dataset as Dataset
from ._generator import Generator as Generator
from ._settings import GeneratorSettings as GeneratorSettings
from ._settings import Violation as Violation
