"""PyTorch on a GPU."""

import torch
from torch import Tensor

from pc_enhance.backends.base import Tensors
from pc_enhance.backends.gpu import GpuBackend
from pc_enhance.backends.layers import for_inference
from pc_enhance.models.graph import Graph


class CudaBackend(GpuBackend):
    """Needs only a CUDA build of torch, and nvcc if the graph uses the point operators."""

    name = "cuda"

    def __init__(self, graph: Graph, allow_16_bits: bool) -> None:
        super().__init__(graph, allow_16_bits)
        self._network = for_inference(graph, self.device, getattr(torch, self.precision))

    def _forward(self, *inputs: Tensor) -> Tensors:
        return self._network(*inputs)
