"""Runs a TensorRT engine on torch's memory and stream."""

from typing import Any

import torch
from torch import Tensor

from pc_enhance.backends.base import Tensors
from pc_enhance.backends.buckets import bucket_for
from pc_enhance.backends.gpu import GpuBackend
from pc_enhance.backends.trt.engine import load_engine
from pc_enhance.backends.trt.library import import_tensorrt, primary_context
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph

_DTYPES = {"FLOAT": torch.float32, "INT32": torch.int32, "INT64": torch.int64, "BOOL": torch.bool}


class TensorRtBackend(GpuBackend):
    """Builds the graph's engine unless it is cached, and allocates all of its buffers at once."""

    name = "tensorrt"

    def __init__(self, graph: Graph, allow_16_bits: bool) -> None:
        super().__init__(graph, allow_16_bits)
        trt = import_tensorrt()
        with primary_context(self.device.index):
            engine, self.engine_path = load_engine(trt, graph, self.precision, self.device)
            example = {name: self.upload(row) for name, row in self._example.items()}
            self._profiles = {
                rows: _Profile(trt, engine, index, rows, example)
                for index, rows in enumerate(self._buckets)
            }
        torch.cuda.synchronize(self.device)

    def _forward(self, *inputs: Tensor) -> Tensors:
        rows = len(inputs[0])
        profile = self._profiles[bucket_for(rows, self._buckets)]
        for name, tensor in zip(self._input_names, inputs, strict=True):
            if name in profile.buffers:  # The exporter drops inputs that nothing reads.
                profile.buffers[name][:rows].copy_(tensor)
        with primary_context(self.device.index):
            stream = torch.cuda.current_stream(self.device).cuda_stream
            _require(profile.context.execute_async_v3(stream), "run the engine")
        return tuple(profile.buffers[name][:rows].clone() for name in self._output_names)


class _Profile:
    """One bucket's execution context and buffers.

    A CUDA graph records a context's shapes and addresses, so these never change once set.
    """

    @torch.inference_mode(False)
    def __init__(
        self, trt: Any, engine: Any, index: int, rows: int, example: dict[str, Tensor]
    ) -> None:
        device = next(iter(example.values())).device
        # The default strategy would give every context the largest bucket's scratch memory.
        strategy = trt.ExecutionContextAllocationStrategy.ON_PROFILE_CHANGE
        self.context = engine.create_execution_context(strategy)
        _require(self.context is not None, "create an execution context")
        stream = torch.cuda.current_stream(device).cuda_stream
        self.context.set_optimization_profile_async(index, stream)

        names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
        self.buffers: dict[str, Tensor] = {}
        for name in filter(example.__contains__, names):
            # Rows past the end of a batch hold these values, or those of an earlier batch.
            self.buffers[name] = example[name].repeat_interleave(rows, 0)
            shape = tuple(self.buffers[name].shape)
            _require(self.context.set_input_shape(name, shape), f"set the shape of {name}")
        for name in names:
            if name not in self.buffers:
                shape = tuple(self.context.get_tensor_shape(name))
                dtype = _DTYPES[engine.get_tensor_dtype(name).name]
                self.buffers[name] = torch.empty(shape, dtype=dtype, device=device)
            address = self.buffers[name].data_ptr()
            _require(self.context.set_tensor_address(name, address), f"bind {name}")


def _require(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(
            f"TensorRT could not {action}, for the reason that it logged above; "
            "run `pc_enhance doctor`, or use backend=cuda"
        )
