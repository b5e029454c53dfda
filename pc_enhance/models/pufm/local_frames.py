"""Tangent frames of neighbourhoods, in arithmetic that any back end runs.

Vectors are laid out (3, ..., R), rows last, so that arithmetic runs along the long axis.
"""

import torch
from torch import Tensor

from pc_enhance.ops.points import gather_points

#: Keeps a division finite where all neighbours coincide.
TINY = 1e-12


def neighbour_offsets(points: Tensor, queries: Tensor, around: Tensor) -> Tensor:
    """(B, N, 3), (B, M, 3), indices (B, M, K) -> (3, K, B M)"""
    offsets = gather_points(points, around) - queries[:, :, None]
    return offsets.flatten(0, 1).permute(2, 1, 0).contiguous()


def dot(a: Tensor, b: Tensor) -> Tensor:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def unit(vector: Tensor) -> Tensor:
    return vector * (dot(vector, vector) + 1e-30).rsqrt()


def fit_plane(offsets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """(3, K, R) of about unit size, (K, R) -> the centre and the normal, each (3, R)."""
    weights = weights / weights.sum(0)
    centre = (offsets * weights).sum(1)
    centred = offsets - centre[:, None]
    weighted = centred * weights
    rows = torch.stack([(weighted[axis] * centred).sum(1) for axis in range(3)])
    rows = rows / (rows[0, 0] + rows[1, 1] + rows[2, 2] + TINY)
    # Unequal, so that points on a line, or all in one place, still get a normal.
    axis = torch.arange(3, device=rows.device)
    rows = rows + ((axis[:, None] == axis).float() * 1e-5 * (3 - axis.float()))[..., None]
    # The adjugate's largest eigenvector is the covariance's smallest: squaring brings it out.
    power = torch.stack([cross(rows[i], rows[j]) for i, j in ((1, 2), (2, 0), (0, 1))])
    for _ in range(3):
        power = power / (power[0, 0] + power[1, 1] + power[2, 2])
        power = dot(power[:, :, None], power[:, None])
    longer = torch.where(power[0, 0] > power[1, 1], power[0], power[1])
    is_last = power[2, 2] > torch.maximum(power[0, 0], power[1, 1])
    return centre, unit(torch.where(is_last, power[2], longer))


def tangent_frame(offsets: Tensor, weights: Tensor, ahead: Tensor) -> Tensor:
    """(3 axes, 3, R): towards `ahead`, sideways, and the normal, on the side that curves in."""
    _, normal = fit_plane(offsets, weights)
    heights = dot(offsets, normal[:, None])
    bend = (heights * (weights.mean(0) - weights)).sum(0)
    normal = torch.where(bend < 0, -normal, normal)
    # The second term decides only where `ahead` lies along the normal.
    sideways = unit(cross(normal, ahead + 1e-4 * torch.stack([normal[1], -normal[2], normal[0]])))
    return torch.stack([cross(sideways, normal), sideways, normal])


def into_frame(frame: Tensor, offsets: Tensor) -> Tensor:
    """(3, 3, R), (3, K, R) -> (3, K, R)"""
    return dot(frame.transpose(0, 1)[:, :, None], offsets[:, None])


def out_of_frame(frame: Tensor, local: Tensor) -> Tensor:
    """(3, 3, R), (3, R) -> (3, R)"""
    return dot(frame, local[:, None])
