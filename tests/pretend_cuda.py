"""A CUDA device for machines without one: the CPU does the arithmetic, under CUDA's rules.

    with pretend_cuda() as gpu:
        fit(x, content_dim=2, style_dim=1, device="cuda")
    gpu.uploads, gpu.synchronisations, gpu.kernels

A tensor is on the device if its storage is in `_ON_DEVICE`, so views and parameters follow. As on a
GPU, it is an error to mix devices, to give such a tensor to NumPy, to use the CPU's generator, to
multiply integer matrices, and to differentiate cuDNN's LSTM twice or outside training mode.

This says nothing of a GPU's speed, memory or rounding, and other processes do not see the device.
"""

import inspect
import sysconfig
import threading
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from unittest import mock

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CUDA = torch.device("cuda", 0)

_ON_DEVICE = weakref.WeakSet()
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), __file__)
_PROPERTIES = {"device": CUDA, "is_cuda": True, "is_cpu": False}
_FROM_PYTHON_DATA = {"tensor", "as_tensor", "asarray", "new_tensor"}
_RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
_PACKING = {"_pack_padded_sequence", "_pad_packed_sequence"}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_MATRIX_PRODUCTS = {"mm", "bmm", "mv", "dot", "addmm", "baddbmm"}
# The host waits for these, to learn a value, a shape or whether a solver failed.
_WAITED_FOR = {
    "_local_scalar_dense",
    "equal",
    "nonzero",
    "masked_select",
    "bincount",
    "_unique2",
    "unique_dim",
    "unique_consecutive",
    "_linalg_check_errors",
    "_linalg_eigh",
    "_linalg_svd",
}


@dataclass
class Traffic:
    """What the device was asked for. `lines` counts uploads and synchronisations by source line."""

    uploads: int = 0  # copies from the host to the device
    synchronisations: int = 0  # the host waits for the device; a copy to the host is one
    kernels: int = 0  # operations on the device, views apart
    lines: Counter = field(default_factory=Counter)

    def upload(self):
        self.uploads += 1
        self.lines[f"upload at {_calling_line()}"] += 1

    def synchronise(self, device=None):
        self.synchronisations += 1
        self.lines[f"synchronisation at {_calling_line()}"] += 1

    def copy(self, from_device, to_device):
        if to_device and not from_device:
            self.upload()
        elif from_device and not to_device:
            self.synchronise()


@contextmanager
def pretend_cuda():
    """Make "cuda" available to this thread and those it starts, and yield its `Traffic`."""
    traffic, run_thread, autocast = Traffic(), threading.Thread.run, torch.autocast

    def run_with_device(thread):
        with _rules(traffic):
            run_thread(thread)

    replacements = {
        "threading.Thread.run": run_with_device,
        "torch.autocast": lambda device_type, *rest, **named: autocast("cpu", *rest, **named),
        "torch.backends.cudnn.is_acceptable": lambda tensor: False,
        "torch.cuda.current_device": lambda: 0,
        "torch.cuda.device_count": lambda: 1,
        "torch.cuda.get_device_name": lambda device=None: "pretend GPU",
        "torch.cuda.get_rng_state": lambda device=None: torch.get_rng_state(),
        "torch.cuda.is_available": lambda: True,
        "torch.cuda.is_bf16_supported": lambda including_emulation=True: True,
        "torch.cuda.is_current_stream_capturing": lambda: False,
        "torch.cuda.set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        "torch.cuda.synchronize": traffic.synchronise,
    }
    with ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(mock.patch(name, replacement))
        # A GPU does not use oneDNN, whose LSTM lacks bfloat16 on many CPUs.
        stack.enter_context(torch.backends.mkldnn.flags(enabled=False, allow_tf32=None))
        stack.enter_context(_rules(traffic))
        yield traffic


def on_device(tensor):
    return _storage(tensor) in _ON_DEVICE


@contextmanager
def _rules(traffic):
    operators = _Operators(traffic)
    with _PythonCalls(traffic, operators), operators:
        yield


class _PythonCalls(TorchFunctionMode):
    """What Python sees: a tensor's device, moves, and the `device` argument."""

    def __init__(self, traffic, operators):
        super().__init__()
        self._traffic, self._operators = traffic, operators

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name == "__get__":
            attribute = getattr(function.__self__, "__name__", "")
            if attribute in _PROPERTIES and on_device(args[0]):
                return _PROPERTIES[attribute]
            return function(*args)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._convert(name, *args, **kwargs)
        if name in _FROM_PYTHON_DATA:
            return self._construct(function, args, kwargs)
        if name != "_parse_to" and _is_cuda(kwargs.get("device")):
            return self._create_on_device(function, args, kwargs)
        if not any(map(on_device, _tensors([args, kwargs]))):
            return function(*args, **kwargs)
        return self._call_on_device(function, args, kwargs)

    def _call_on_device(self, function, args, kwargs):
        name = function.__name__
        if name in ("numpy", "__array__"):
            if not kwargs.get("force"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy")
            self._traffic.synchronise()
        if name == "tolist":
            self._traffic.synchronise()
        if name in _PACKING and on_device(args[1]):
            raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor")
        with self._operators.creating_on_device():
            result = function(*args, **kwargs)
        if name in _PACKING:
            _place(result[1], False)
        elif name in _RECURRENT:
            _limit_as_cudnn(result, args)
        elif name == "__deepcopy__":
            _place(result, True)
        elif kwargs.get("device") is not None:  # as in zeros_like(x, device="cpu")
            _place(result, False)
        return result

    def _create_on_device(self, function, args, kwargs):
        with self._operators.creating_on_device():
            return _place(function(*args, **kwargs | {"device": "cpu"}), True)

    def _construct(self, function, args, kwargs):
        device = kwargs.get("device")
        if device is None:
            to_device = isinstance(args[0], Tensor) and on_device(args[0])
        else:
            to_device = _is_cuda(device)
        if to_device:
            kwargs["device"] = "cpu"
        data = args[-1] if args else None
        if isinstance(data, list | tuple):
            for _ in filter(on_device, _tensors(data)):
                self._traffic.synchronise()
        return self._move(function(*args, **kwargs), to_device)

    def _convert(self, name, tensor, *args, copy=False, **kwargs):
        if args and isinstance(args[0], Tensor):
            device, dtype = CUDA if on_device(args[0]) else args[0].device, args[0].dtype
        elif name == "to":
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        else:
            device, dtype = torch.device(name), None
        if device is not None and device.type == "meta":
            return tensor.to(device, dtype)
        converted = tensor.to(dtype=dtype, copy=copy)
        return converted if device is None else self._move(converted, _is_cuda(device))

    def _move(self, tensor, to_device):
        if on_device(tensor) == to_device:
            return tensor
        self._traffic.copy(not to_device, to_device)
        moved = _place(tensor.clone(), to_device)
        if moved.grad_fn is not None:
            moved.grad_fn.register_hook(lambda grads, _: (self._move(grads[0], not to_device),))
        return moved


class _Operators(TorchDispatchMode):
    """What kernels see, gradients' included: which inputs may meet, and where outputs lie."""

    def __init__(self, traffic):
        super().__init__()
        self._traffic, self._creates_on_device = traffic, False

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # nothing here is compiled, and importing the compiler takes seconds

    @contextmanager
    def creating_on_device(self):
        """PyTorch's own code makes its temporaries beside its inputs, which it sees on the CPU."""
        before, self._creates_on_device = self._creates_on_device, True
        try:
            yield
        finally:
            self._creates_on_device = before

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            return self._run(operator, args, kwargs or {})

    def _run(self, operator, args, kwargs):
        if torch.is_inference_mode_enabled():  # where composite operators arrive whole
            with self:
                result = operator.decompose(*args, **kwargs)
            if result is not NotImplemented:
                return result
        name, inputs = operator.overloadpacket.__name__, _tensors([args, kwargs])
        if not (any(map(on_device, inputs)) if inputs else self._creates_on_device):
            return operator(*args, **kwargs)
        if name in ("copy_", "_foreach_copy_"):
            for target, source in zip(_tensors([args[0]]), _tensors([args[1]]), strict=True):
                self._traffic.copy(on_device(source), on_device(target))
        else:
            self._check(name, args, kwargs, inputs)
        result = operator(*args, **kwargs)
        if not operator.is_view:
            self._traffic.kernels += 1
            if not operator._schema.is_mutable:
                for tensor in _tensors([result]):
                    _place(tensor, True)
        return result

    def _check(self, name, args, kwargs, inputs):
        if name in _INDEXING:
            self._check_indices(args[0], _tensors(args[1]))
            inputs = _tensors(args[2:])
        elif name in _PACKING:
            inputs = inputs[:1]
        # A scalar on the host may be an operand, but neither be joined nor be written to.
        takes_scalars = name not in ("cat", "stack")
        strays = [one for one in inputs if not on_device(one) and (one.dim() or not takes_scalars)]
        writes_to_host = name.endswith("_") and not all(map(on_device, _tensors(args[:1])))
        if strays or writes_to_host:
            raise RuntimeError(
                f"{name}: expected all tensors to be on the same device, but found cuda:0 and cpu"
            )
        if kwargs.get("generator") is not None:
            raise RuntimeError(f"{name}: expected a 'cuda' generator, but found 'cpu'")
        if name in _MATRIX_PRODUCTS and not inputs[0].is_floating_point():
            raise RuntimeError(f"{name} is not implemented on CUDA for {inputs[0].dtype}")
        if name in _WAITED_FOR or (name == "repeat_interleave" and not kwargs.get("output_size")):
            self._traffic.synchronise()

    def _check_indices(self, indexed, indices):
        if not on_device(indexed):
            raise RuntimeError("indices should be either on cpu or on the same device (cpu)")
        for index in indices:
            if not on_device(index):
                self._traffic.upload()
            elif index.dtype == torch.bool:
                self._traffic.synchronise()


def _limit_as_cudnn(outputs, args):
    is_packed = isinstance(args[3], list | tuple)
    training = args[7] if is_packed else args[6]

    def check_backward(_):
        if not training:
            raise RuntimeError("cudnn RNN backward can only be called in training mode")
        if torch.is_grad_enabled():  # create_graph=True
            raise RuntimeError("cudnn RNNs have no double backward")

    if torch.backends.cudnn.enabled:
        for output in outputs:
            if output.requires_grad:
                output.register_hook(check_backward)


def _is_cuda(device):
    return device is not None and torch.device(device).type == "cuda"


def _storage(tensor):
    with torch._C.DisableTorchFunction():
        while _functorch.is_functorch_wrapped_tensor(tensor):
            tensor = _functorch.get_unwrapped(tensor)
        return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def _place(tensor, to_device):
    if to_device:
        _ON_DEVICE.add(_storage(tensor))
    else:
        _ON_DEVICE.discard(_storage(tensor))
    return tensor


def _tensors(values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += _tensors(value)
        elif isinstance(value, dict):
            found += _tensors(value.values())
    return found


def _calling_line():
    frame = inspect.currentframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
