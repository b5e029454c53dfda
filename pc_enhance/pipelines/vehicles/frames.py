"""Moving points into the frames of boxes, and back. Boxes are (M, 7), and points (M, 3, K)."""

from collections.abc import Sequence

import torch
from torch import Tensor


def constant(values: Sequence[float], like: Tensor) -> Tensor:
    """Filled in on the device, since a CUDA graph cannot hold a copy from the host."""
    return torch.cat([like.new_full((1,), value) for value in values])


def turned(xyz: Tensor, yaw: Tensor) -> Tensor:
    cos, sin = yaw.cos()[:, None], yaw.sin()[:, None]
    x, y, z = xyz.unbind(1)
    return torch.stack([x * cos - y * sin, x * sin + y * cos, z], 1)


def into_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    return turned(xyz - boxes[:, :3, None], -boxes[:, 6])


def out_of_boxes(xyz: Tensor, boxes: Tensor) -> Tensor:
    return turned(xyz, boxes[:, 6]) + boxes[:, :3, None]


def sensor_in(boxes: Tensor) -> Tensor:
    """(M, 3): where the sensor, which is at the origin, is from each box."""
    return into_boxes(boxes.new_zeros(boxes.shape[0], 3, 1), boxes)[:, :, 0]


def extent(values: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """The least and the greatest of the valid values, along the last axis."""
    return values.where(valid, torch.inf).amin(-1), values.where(valid, -torch.inf).amax(-1)
