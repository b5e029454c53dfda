"""The paper's start for the flow: midpoints between neighbouring points."""

from torch import Tensor

from pc_enhance.ops.points import farthest_points, gather_points, nearest_neighbours


def midpoints(points: Tensor, ratio: int) -> Tensor:
    """(B, N, 3) -> (B, ratio N, 3): of the midpoints to 2 ratio neighbours, the most spread out."""
    neighbours = gather_points(points, nearest_neighbours(points, points, 2 * ratio))
    candidates = ((points[:, :, None] + neighbours) / 2).flatten(1, 2)
    return gather_points(candidates, farthest_points(candidates, ratio * points.shape[1]))
