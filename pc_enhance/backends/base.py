"""The interface that every back end gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph

Tensors = tuple[Tensor, ...]
#: Called as `function(*tensors)`.
TensorFunction = Callable[..., Tensors]


class NotInstalledError(BackendError):
    """The machine lacks a back end's hardware or software, which is no fault under `auto`."""


class Backend(ABC):
    """Runs one Graph on one device. Use it from one thread at a time."""

    name: str
    device: torch.device
    #: The type that linear and convolution layers compute in.
    precision: str

    def __init__(self, graph: Graph) -> None:
        self._input_names = graph.input_names
        self._output_names = graph.output_names
        self._example = graph.example_inputs(1)

    @torch.no_grad()
    def __call__(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Run a batch of any size. The outputs are on `device` and are the caller's to keep."""
        self._validate(inputs)
        rows = len(inputs[self._input_names[0]])
        # Few layers take an empty batch, so one example row gives the outputs' shapes.
        source = inputs if rows else self._example
        outputs = self._run(tuple(self.upload(source[name]) for name in self._input_names))
        return {name: out[:rows] for name, out in zip(self._output_names, outputs, strict=True)}

    def replay(self, function: TensorFunction) -> TensorFunction:
        """Return an equal of `function(*tensors) -> tuple`, which a GPU replays as a CUDA graph.

        `function` must take and return tensors on `device`, leave its arguments unchanged, and
        neither wait for the device nor copy from the host. It may call this back end.
        """
        return function

    def padded(self, count: int) -> int:
        """The size to pad `count` points to, so that `replay` meets few distinct shapes."""
        return count

    def upload(self, tensor: Tensor) -> Tensor:
        """`tensor` on `device`. A GPU copies it through pinned memory, without waiting."""
        return tensor.to(self.device)

    def download(self, *tensors: Tensor) -> Tensors:
        """`tensors` on the CPU. A GPU copies them to pinned memory, and waits once for all."""
        return tensors

    @abstractmethod
    def _run(self, inputs: Tensors) -> Tensors:
        """Map at least one row of inputs to outputs, which may end in rows of padding."""

    def _validate(self, inputs: dict[str, Tensor]) -> None:
        if set(inputs) != set(self._input_names):
            raise BackendError(f"the model takes {list(self._input_names)}, not {list(inputs)}")
        batch = inputs[self._input_names[0]].shape[:1]
        for name, tensor in inputs.items():
            example = self._example[name]
            shape = (*batch, *example.shape[1:])
            if tensor.shape != shape or tensor.dtype != example.dtype:
                raise BackendError(
                    f"input {name} must be {example.dtype} of shape {shape}, "
                    f"not {tensor.dtype} of shape {tuple(tensor.shape)}"
                )


def in_parts(function: TensorFunction, inputs: Tensors, rows: int) -> Tensors:
    """Call `function` on `rows` rows at a time, and join its outputs."""
    parts = [function(*part) for part in zip(*(x.split(rows) for x in inputs), strict=True)]
    if len(parts) == 1:
        return parts[0]
    return tuple(torch.cat(pieces) for pieces in zip(*parts, strict=True))
