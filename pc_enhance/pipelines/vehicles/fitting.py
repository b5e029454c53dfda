"""Boxes for vehicles of which only the near side is seen."""

import torch
from torch import Tensor

from pc_enhance.pipelines.vehicles.frames import extent, turned

#: The length, width and height that a vehicle is taken to have, until it shows more.
USUAL_SIZE = (4.0, 1.7, 1.4)
_NEAR_M = 0.1


def grown_boxes(xyz: Tensor, valid: Tensor, yaw: Tensor, ground: Tensor) -> Tensor:
    """(M, 7) around each cluster (M, 3, K), along `yaw`, and grown away from the sensor."""
    low, high = extent(turned(xyz, -yaw), valid[:, None])
    low[:, 2] = ground
    size = torch.maximum(high - low, low.new_tensor(USUAL_SIZE))
    # From between a side's ends, the sensor sees all of it.
    direction = (low > 0).float() - (high < 0).float()
    direction[:, 2] = 1
    centre = (low + high + direction * (size - (high - low))) / 2
    return torch.cat([turned(centre[:, :, None], yaw)[:, :, 0], size, yaw[:, None]], 1)


def best_yaw(xyz: Tensor, valid: Tensor) -> Tensor:
    """(M,), to within a quarter turn: that of the rectangle whose sides the points lie nearest.

    The closeness criterion of Zhang et al. (2017), on a coarse grid of angles and then a fine one.
    """
    yaw, x, y = xyz.new_zeros(len(xyz), 1), xyz[:, :1], xyz[:, 1:2]
    for offsets in (torch.arange(0, 90, 6), torch.arange(-3, 4)):
        angles = yaw + offsets.deg2rad()
        cos, sin = angles.cos()[:, :, None], angles.sin()[:, :, None]
        sides = []
        for along in (x * cos + y * sin, y * cos - x * sin):
            low, high = (end[:, :, None] for end in extent(along, valid[:, None]))
            sides.append(torch.minimum(along - low, high - along))
        closeness = (valid[:, None] / (torch.minimum(*sides).abs() + _NEAR_M)).sum(2)
        yaw = angles.gather(1, closeness.argmax(1, keepdim=True))
    return yaw[:, 0]
