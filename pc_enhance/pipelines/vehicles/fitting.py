"""Boxes for vehicles of which only the near side is seen."""

import torch
from torch import Tensor

from pc_enhance.pipelines.vehicles.frames import extent, turned

#: The length, width and height that a vehicle is taken to have, until it shows more.
USUAL_SIZE = (4.0, 1.7, 1.4)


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
