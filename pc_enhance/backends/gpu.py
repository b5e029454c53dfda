"""What the GPU back ends share: the device, buckets, CUDA graphs and pinned copies."""

from abc import abstractmethod
from pathlib import Path

import torch
from torch import Tensor

from pc_enhance.backends.base import Backend, NotInstalledError, TensorFunction, Tensors, in_parts
from pc_enhance.backends.buckets import in_buckets, padded_count
from pc_enhance.backends.replay import Replay, inside_replay
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph

_SIGNS_OF_A_GPU = ("/dev/nvidiactl", "/etc/nv_tegra_release")


def find_gpu() -> torch.device:
    """torch's current CUDA device, or an error that says why there is none."""
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if not any(Path(sign).exists() for sign in _SIGNS_OF_A_GPU):
        raise NotInstalledError("this machine has no NVIDIA GPU with a driver; use backend=cpu")
    if torch.version.cuda is None:
        raise BackendError(
            f"torch {torch.__version__} was built without CUDA; install a CUDA build "
            "(on a Jetson, NVIDIA's build for its JetPack)"
        )
    raise BackendError(
        f"torch {torch.__version__} cannot use the GPU; check CUDA_VISIBLE_DEVICES, "
        f"and that the driver supports CUDA {torch.version.cuda}"
    )


class GpuBackend(Backend):
    """Replays `_forward` in the graph's buckets, or as part of the caller's own replay."""

    def __init__(self, graph: Graph, allow_16_bits: bool) -> None:
        super().__init__(graph)
        self.device = find_gpu()
        self.precision = "float16" if allow_16_bits else "float32"
        self._buckets = graph.buckets
        self._replayed_forward = self.replay(self._forward)

    def replay(self, function: TensorFunction) -> TensorFunction:
        return Replay(function, self.device)

    def padded(self, count: int) -> int:
        return padded_count(count)

    # torch keeps the pinned blocks that it has allocated, so a steady stream allocates none.
    def upload(self, tensor: Tensor) -> Tensor:
        if tensor.is_cuda:
            return tensor.to(self.device)
        return _pinned_like(tensor).copy_(tensor).to(self.device, non_blocking=True)

    def download(self, *tensors: Tensor) -> Tensors:
        copies = tuple(_pinned_like(x).copy_(x, non_blocking=True) for x in tensors)
        torch.cuda.current_stream(self.device).synchronize()
        return copies

    def _run(self, inputs: Tensors) -> Tensors:
        if inside_replay():
            return in_parts(self._forward, inputs, self._buckets[-1])
        return in_buckets(self._replayed_forward, inputs, self._buckets)

    @abstractmethod
    def _forward(self, *inputs: Tensor) -> Tensors:
        """Queue at most the largest bucket of rows on the current stream."""


def _pinned_like(tensor: Tensor) -> Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
