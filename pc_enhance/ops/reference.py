"""The operators of `points` in plain torch: slow, and the definition that the others must meet."""

import torch
from torch import Tensor


def squared_distances(points: Tensor, queries: Tensor) -> Tensor:
    """(B, N, 3), (B, M, 3) -> (B, M, N), summed in the order that every implementation uses."""
    dx, dy, dz = (points.float()[:, None] - queries.float()[:, :, None]).unbind(3)
    return (dx * dx + dy * dy) + dz * dz


def farthest_points(points: Tensor, count: int) -> Tensor:
    clouds = torch.arange(len(points), device=points.device)
    indices = points.new_zeros((len(points), count), dtype=torch.int64)
    gaps = torch.full(points.shape[:2], torch.inf, device=points.device)
    for step in range(1, count):
        latest = indices[:, step - 1]
        gaps = gaps.minimum(squared_distances(points, points[clouds, latest, None])[:, 0])
        gaps[clouds, latest] = -1
        indices[:, step] = gaps.argmax(1)
    return indices


def nearest_neighbours(points: Tensor, queries: Tensor, count: int) -> Tensor:
    order = squared_distances(points, queries).argsort(dim=2, stable=True)
    return _padded(order, torch.tensor(points.shape[1]), count)


def ball_query(points: Tensor, queries: Tensor, count: int, radius: float) -> Tensor:
    inside = squared_distances(points, queries) < torch.tensor(radius, dtype=torch.float32) ** 2
    order = (~inside).byte().argsort(dim=2, stable=True)
    return _padded(order, inside.sum(2, keepdim=True), count)


def _padded(order: Tensor, found: Tensor, count: int) -> Tensor:
    places = torch.arange(count, device=order.device).expand(*order.shape[:2], count)
    return order.gather(2, places * (places < found))
