"""Measured points that show no surface, and around which nothing should spread."""

import torch
from torch import Tensor

from pc_enhance.models.pufm.local_frames import dot, unit
from pc_enhance.models.pufm.surface_flow import Measured

#: A point is lone if its spacing is this many times its reach.
_LONE = 1.75
#: Points are scattered if this many times sparser than the cloud, and rougher than a surface.
_SCATTERED, ROUGH = 4.0, 0.2
#: The sine of the angle between a ray and a surface that is only a veil across a depth edge.
_EDGE_ON = 0.08


def strays(measured: Measured, is_real: Tensor, camera: Tensor | None) -> Tensor:
    """A mask over the one cloud in `measured`, of which `is_real` are not padding."""
    xyz, spacing, reach, roughness, frames = (part[0] for part in measured)
    found = spacing > _LONE * reach
    if camera is not None:
        found |= is_edge_on(frames[:, 2].T, (xyz - camera).T)
        # A camera's points are sparser with distance, and no less real.
        spacing = spacing / (xyz - camera).norm(dim=1).clamp(min=1e-6)
    return found | ((spacing > _SCATTERED * typical(spacing, is_real)) & (roughness > ROUGH))


def is_edge_on(normals: Tensor, rays: Tensor) -> Tensor:
    """(3, N) twice -> (N,)"""
    return dot(normals, unit(rays)).abs() < _EDGE_ON


def typical(lengths: Tensor, is_real: Tensor) -> Tensor:
    """The geometric mean, without the lengths that are next to nothing among duplicates."""
    counted = is_real & (lengths > 1e-9)
    return (torch.where(counted, lengths.log(), 0).sum() / counted.sum().clamp(min=1)).exp()
