"""Replays a function as a CUDA graph: one launch, in place of one for each of its kernels."""

import gc
import logging
import warnings
from contextvars import ContextVar
from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.backends.base import TensorFunction, Tensors

#: Past this many distinct shapes, new ones run without a graph.
MOST_RECORDINGS = 32

_log = logging.getLogger(__name__)
_inside_replay = ContextVar("inside_replay", default=False)


def inside_replay() -> bool:
    """Whether a Replay is running its function, whose kernels then belong to its graph."""
    return _inside_replay.get()


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensors
    outputs: Tensors


class Replay:
    """`function`, recorded on its first call with each set of shapes, and replayed after."""

    def __init__(self, function: TensorFunction, device: torch.device) -> None:
        self._function = function
        # CUDA cannot record the default stream.
        self._stream = torch.cuda.Stream(device)
        self._recordings: dict[object, _Recording | None] = {}
        # One pool serves every shape, since outputs are copied out before the next replay.
        self._pool = torch.cuda.graph_pool_handle()

    # Tensors made in inference mode could not be refilled outside it.
    @torch.inference_mode(False)
    @torch.no_grad()
    def __call__(self, *tensors: Tensor) -> Tensors:
        if inside_replay():
            return self._function(*tensors)
        shapes = tuple((tensor.shape, tensor.dtype) for tensor in tensors)
        if shapes not in self._recordings and len(self._recordings) < MOST_RECORDINGS:
            self._recordings[shapes] = self._record(tensors)
        recording = self._recordings.get(shapes)
        if recording is None:
            return self._function(*tensors)
        for recorded, tensor in zip(recording.inputs, tensors, strict=True):
            recorded.copy_(tensor)
        recording.graph.replay()
        return tuple(output.clone() for output in recording.outputs)

    def _record(self, tensors: Tensors) -> _Recording | None:
        inputs = tuple(tensor.to(self._stream.device, copy=True) for tensor in tensors)
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream(self._stream.device))
        token = _inside_replay.set(True)
        # Collecting an old graph or engine would free GPU memory, which ends a capture.
        collecting = gc.isenabled()
        gc.disable()
        try:
            with torch.cuda.stream(self._stream):
                self._function(*inputs)  # Libraries load and allocate on their first call.
                if self._waits_for_device(inputs):
                    return None
                with torch.cuda.graph(
                    graph, self._pool, self._stream, capture_error_mode="thread_local"
                ):
                    outputs = tuple(self._function(*inputs))
        finally:
            if collecting:
                gc.enable()
            _inside_replay.reset(token)
            self._stream.synchronize()
        return _Recording(graph, inputs, outputs)

    def _waits_for_device(self, inputs: Tensors) -> bool:
        """Find out beforehand, because a capture that fails leaves torch's allocator unusable."""
        mode = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self._function(*inputs)
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        waits = [w for w in caught if "called a synchronizing CUDA operation" in str(w.message)]
        if waits:
            places = ", ".join(sorted({f"{wait.filename}:{wait.lineno}" for wait in waits}))
            _log.warning("Running without a CUDA graph: the host waits for the GPU at %s", places)
        return bool(waits)
