"""Running a function's operations as one call, outside Python's interpreter lock.

torch gives the lock up in each operation. Two threads that both run small ones spend more time
waking each other than computing. TorchScript is deprecated, but its successors either need a
compiler or run in Python.
"""

import warnings
from threading import Lock

import torch
from torch import Tensor

from pc_enhance.backends.base import TensorFunction, Tensors

#: Warning filters belong to the whole process.
_recording = Lock()


class Traced:
    """`function`, recorded in the first call. It must read varying sizes by `shape`, not `len`.

    `opaque` are the oneDNN tensors that it uses, which a recording cannot hold as constants.
    """

    def __init__(self, function: TensorFunction, opaque: Tensors = ()) -> None:
        self._function, self._opaque = function, opaque
        self._recorded: TensorFunction | None = None

    def __call__(self, *tensors: Tensor) -> Tensors:
        if not hasattr(torch.jit, "trace"):
            return self._function(*tensors)
        if self._recorded is None:
            with _recording, warnings.catch_warnings():
                warnings.simplefilter("ignore", torch.jit.TracerWarning)
                warnings.filterwarnings("ignore", "`torch.jit")
                self._recorded = self._recorded or self._record(tensors)
        # The optimizer would stall some later call to compile, and would change the rounding.
        with torch.jit.optimized_execution(False):
            return self._recorded(*tensors, *self._opaque)

    def _record(self, tensors: Tensors) -> TensorFunction:
        def run(*given: Tensor) -> Tensors:
            return self._function(*given[: len(tensors)])

        # Views, since a tensor that is given twice would be recorded as one argument.
        example = (*(tensor.detach() for tensor in tensors), *self._opaque)
        return torch.jit.trace(run, example, check_trace=False)
