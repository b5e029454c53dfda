"""Farthest-point sampling, nearest neighbours and ball query, as torch operators.

Each takes batches of clouds on the CPU or a CUDA device and returns int64 indices. Every
implementation computes (dx² + dy²) + dz² in float32 without fused multiply-adds and breaks ties
towards the lower index, so all of them return the same indices. With coordinates that are not
finite the indices are in range, and otherwise unspecified.
"""

import math
import operator
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from pc_enhance.errors import CloudError


def farthest_points(points: Tensor, count: int) -> Tensor:
    """(B, N, 3) -> (B, count): point 0, then each time the point farthest from those taken.

    No point is taken twice while one is left. Past N, the indices are 0.
    """
    count = _checked_count(count)
    _validate(points, points)
    return torch.ops.pc_enhance.farthest_points(_coordinates(points), count)


def nearest_neighbours(points: Tensor, queries: Tensor, count: int) -> Tensor:
    """(B, N, 3), (B, M, 3) -> (B, M, count): the points nearest to each query, nearest first.

    A query that is one of the points finds itself. Past N, the nearest is repeated.
    """
    count = _checked_count(count)
    _validate(points, queries)
    return torch.ops.pc_enhance.nearest_neighbours(
        _coordinates(points), _coordinates(queries), count
    )


def ball_query(points: Tensor, queries: Tensor, count: int, radius: float) -> Tensor:
    """(B, N, 3), (B, M, 3) -> (B, M, count): the first points strictly within `radius`.

    They come in index order, padded with the first. An empty ball gives index 0.
    """
    count = _checked_count(count)
    _validate(points, queries)
    if not 0 <= radius < math.inf:
        raise CloudError(f"the radius must be finite and not negative, not {radius}")
    return torch.ops.pc_enhance.ball_query(
        _coordinates(points), _coordinates(queries), count, float(radius)
    )


def gather_points(values: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C), (B, ...) -> (B, ..., C): each cloud's rows at its own indices."""
    first_rows = torch.arange(values.shape[0], device=values.device) * values.shape[1]
    rows = indices.flatten(1) + first_rows[:, None]
    return (
        values.flatten(0, 1).index_select(0, rows.flatten()).view(*indices.shape, values.shape[2])
    )


def distances(points: Tensor, to: Tensor) -> Tensor:
    """From each of `points` (B, M, 3) to the nearest of `to` (B, N, 3)."""
    nearest = gather_points(to, nearest_neighbours(to, points, 1)[:, :, 0])
    return torch.linalg.vector_norm(points - nearest, dim=2)


def _coordinates(points: Tensor) -> Tensor:
    return points.detach().float()


def _validate(points: Tensor, queries: Tensor) -> None:
    for name, cloud in (("points", points), ("queries", queries)):
        if cloud.ndim != 3 or cloud.shape[2] != 3:
            raise CloudError(f"{name} must have shape (batch, n, 3), not {tuple(cloud.shape)}")
    if points.shape[0] != queries.shape[0]:
        raise CloudError(f"{len(points)} clouds of points, but {len(queries)} of queries")
    if points.device != queries.device:
        raise CloudError(f"the points are on {points.device}, the queries on {queries.device}")
    if points.shape[1] == 0:
        raise CloudError("each cloud needs at least one point")


def _checked_count(count: int) -> int:
    if count < 1:
        raise CloudError(f"the count must be at least 1, not {count}")
    # During an export, a count that was worked out from a shape is a tensor.
    return operator.index(count)


def _define(name: str, arguments: str, per_query: bool) -> None:
    def empty(points: Tensor, *others: Any) -> Tensor:
        shape = (*others[0].shape[:2], others[1]) if per_query else (points.shape[0], others[0])
        return points.new_empty(shape, dtype=torch.int64)

    def run(points: Tensor, *others: Any) -> Tensor:
        indices = empty(points, *others)
        if indices.numel():
            # Imported here, so that numba and the CUDA library load only where they are used.
            module = import_module(f"pc_enhance.ops.{points.device.type}")
            getattr(module, name)(indices, points, *others)
        return indices

    _LIBRARY.define(f"{name}({arguments}) -> Tensor")
    _LIBRARY.impl(name, run, "CPU")
    _LIBRARY.impl(name, run, "CUDA")
    _LIBRARY.impl(name, empty, "Meta")


# torch.library.custom_op would import the compiler stack on first call, which takes seconds.
_LIBRARY = torch.library.Library("pc_enhance", "FRAGMENT")
_define("farthest_points", "Tensor points, int count", per_query=False)
_define("nearest_neighbours", "Tensor points, Tensor queries, int count", per_query=True)
_define("ball_query", "Tensor points, Tensor queries, int count, float radius", per_query=True)
