"""Moving noisy points onto the surface that the densified cloud describes."""

import torch
from torch import Tensor

from pc_enhance.models.pufm.local_frames import TINY, dot, fit_plane, neighbour_offsets
from pc_enhance.ops.points import nearest_neighbours

_NEIGHBOURS = 28
_ROWS = 65_536


def denoised(measured: Tensor, new: Tensor, ratio: int) -> tuple[Tensor, ...]:
    """(N, 3), (M, 3) -> both, moved."""
    # As dense as at ratio 4, so that the neighbours span the same area at any higher one.
    surface = torch.cat([measured, new[:: max(1, (ratio - 1) // 3)]])
    return _onto_surface(torch.cat([measured, new]), surface).split([len(measured), len(new)])


def _onto_surface(points: Tensor, surface: Tensor) -> Tensor:
    """(N, 3), (M, 3) -> (N, 3): each point on the plane of its nearest points of `surface`."""
    around = nearest_neighbours(surface[None], points[None], _NEIGHBOURS)
    moved = []
    for part, near in zip(points.split(_ROWS), around.split(_ROWS, 1), strict=True):
        offsets = neighbour_offsets(surface[None], part[None], near)
        distance = dot(offsets, offsets).sqrt()
        scale = distance.mean(0) + TINY
        centre, normal = fit_plane(offsets / scale, 1 / (0.5 + distance / scale))
        moved.append(part + (normal * dot(centre, normal) * scale).T)
    return torch.cat(moved)
