from ._interfaces import Decoder as Decoder
from ._interfaces import Encoder as Encoder
from ._interfaces import autodiff_jacobian as autodiff_jacobian
from ._model import Matte as Matte
from ._settings import MatteSettings as MatteSettings
from ._stack import Stack as Stack
