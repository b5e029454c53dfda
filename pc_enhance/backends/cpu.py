"""PyTorch on the CPU."""

import platform
from pathlib import Path

import torch

from pc_enhance.allocator import reuse_large_blocks
from pc_enhance.backends.base import Backend, Tensors
from pc_enhance.backends.buckets import in_buckets
from pc_enhance.backends.layers import FusedLinear, OneDnnLinear, for_inference
from pc_enhance.models.graph import Graph


class CpuBackend(Backend):
    """Runs the batch in chunks whose activations stay in the cache."""

    name = "cpu"
    device = torch.device("cpu")

    def __init__(self, graph: Graph, allow_16_bits: bool) -> None:
        super().__init__(graph)
        self.precision = "bfloat16" if allow_16_bits and has_native_bfloat16() else "float32"
        linear = OneDnnLinear if has_onednn() else FusedLinear
        dtype = getattr(torch, self.precision)
        self._forward = for_inference(graph, self.device, dtype, linear, graph.traced_on_cpu)
        # oneDNN compiles and keeps a kernel for each shape, and no two scans are the same size.
        parts = graph.cpu_shapes * (2 if self.precision == "float32" else 1)
        shares = range(1, graph.cpu_shapes + 1)
        self._sizes = tuple(sorted({-(-graph.cpu_chunk * share // parts) for share in shares}))
        reuse_large_blocks()

    def _run(self, inputs: Tensors) -> Tensors:
        return in_buckets(self._forward, inputs, self._sizes)


def has_onednn() -> bool:
    """Whether torch has oneDNN's x86 kernels. On Arm its fused layers can be reference code."""
    return (
        platform.machine() == "x86_64"
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    )


def has_native_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 itself. Emulated, it is slower than float32."""
    try:
        flags = set(Path("/proc/cpuinfo").read_text().split())
    except OSError:
        return False
    return (
        has_onednn()
        and bool(flags & {"avx512_bf16", "amx_bf16"})
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
