"""The operators of `points` on a GPU: the kernels of trt_plugins/, called on torch's stream.

They are called through a C interface, so that one build serves every version of torch.
"""

import ctypes
import math
from ctypes import c_char_p, c_float, c_int, c_int32, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from pc_enhance.errors import BackendError
from pc_enhance.ops.native import kernel_library

#: The kernels compare every pair. Where both sides are larger than this, the CPU's tree takes over.
MOST_SEARCHED, _MOST_SAMPLED = 131_072, 16_384
_NEIGHBOURS_IN_A_PASS = 32

# Each kernel's arguments before its last two, the indices and the stream.
_ARGUMENTS = {
    "farthest_points": [c_void_p, c_int32, c_int32, c_int32, c_void_p],
    "nearest_neighbours": [c_void_p, c_void_p, c_int32, c_int32, c_int32, c_int32],
    "ball_query": [c_void_p, c_void_p, c_int32, c_int32, c_int32, c_int32, c_float],
}


def farthest_points(indices: Tensor, points: Tensor, count: int) -> None:
    batch, size, _ = points.shape
    if min(size, count) > _MOST_SAMPLED:
        return _by_tree("farthest_points", indices, points, count)
    needed = _kernels(points.device).pc_enhance_farthest_points_workspace(batch, size)
    workspace = points.new_empty(needed, dtype=torch.uint8)
    _launch("farthest_points", indices, points, batch, size, count, workspace)


def nearest_neighbours(indices: Tensor, points: Tensor, queries: Tensor, count: int) -> None:
    passes = math.ceil(count / _NEIGHBOURS_IN_A_PASS)
    if min(points.shape[1], queries.shape[1]) * passes > MOST_SEARCHED:
        return _by_tree("nearest_neighbours", indices, points, queries, count)
    _launch("nearest_neighbours", indices, points, queries, *points.shape[:2], *indices.shape[1:])


def ball_query(indices: Tensor, points: Tensor, queries: Tensor, count: int, radius: float) -> None:
    if min(points.shape[1], queries.shape[1]) > MOST_SEARCHED:
        return _by_tree("ball_query", indices, points, queries, count, radius)
    _launch("ball_query", indices, points, queries, *points.shape[:2], *indices.shape[1:], radius)


def load_kernels(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, arguments in _ARGUMENTS.items():
        getattr(library, f"pc_enhance_{name}").argtypes = [*arguments, c_void_p, c_void_p]
    library.pc_enhance_farthest_points_workspace.argtypes = [c_int32, c_int32]
    library.pc_enhance_farthest_points_workspace.restype = c_size_t
    library.pc_enhance_describe.argtypes = [c_int]
    library.pc_enhance_describe.restype = c_char_p
    return library


@cache
def _kernels(device: torch.device) -> ctypes.CDLL:
    return load_kernels(kernel_library(torch.cuda.get_device_capability(device)))


def _by_tree(name: str, indices: Tensor, *arguments: Tensor | float) -> None:
    """The same indices. It waits for the GPU, so it cannot be part of a CUDA graph."""
    from pc_enhance.ops import cpu  # Loading numba takes a while, and most runs never need it.

    found = torch.empty_like(indices, device="cpu")
    getattr(cpu, name)(found, *(x.cpu() if isinstance(x, Tensor) else x for x in arguments))
    indices.copy_(found)


def _launch(name: str, indices: Tensor, *arguments: Tensor | float) -> None:
    library = _kernels(indices.device)
    narrow = torch.empty_like(indices, dtype=torch.int32)
    # This list keeps any copies alive until the kernel is queued.
    held = [x.contiguous() if isinstance(x, Tensor) else x for x in (*arguments, narrow)]
    with torch.cuda.device(indices.device):
        status = getattr(library, f"pc_enhance_{name}")(
            *(x.data_ptr() if isinstance(x, Tensor) else x for x in held),
            torch.cuda.current_stream().cuda_stream,
        )
    if status:
        cause = library.pc_enhance_describe(status).decode()
        raise BackendError(f"the {name} kernel did not start: {cause}; run `pc_enhance doctor`")
    indices.copy_(narrow)
