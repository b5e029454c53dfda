"""The rays that pass near each box, picked from the cloud without a pass over it for each."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.ops.sort import sort_keys
from pc_enhance.pipelines.vehicles.crops import AROUND_M, AROUND_POINTS
from pc_enhance.pipelines.vehicles.frames import constant, into_boxes

#: The most rays kept for one box. Only a box within about 15 m of a 64-beam sensor has more.
RAYS = 8192
_TURN = 1 << 16


class Fan(NamedTuple):
    """A cloud's points in order of azimuth."""

    xyz: Tensor  # (3, N), in the cloud's order
    azimuth: Tensor  # (N,) ascending; `_TURN` is a whole turn, and marks padding
    order: Tensor  # (N,)


class Picked(NamedTuple):
    xyz: Tensor  # (M, 3, K)
    valid: Tensor  # (M, K)
    rows: Tensor  # (M, K): in the cloud


def fan_of(xyz: Tensor) -> Fan:
    """From points (3, N) about the sensor. Those at the sensor itself are padding."""
    steps = _steps(torch.atan2(xyz[1], xyz[0])) & (_TURN - 1)
    return Fan(xyz, *sort_keys(steps.where((xyz[0] != 0) | (xyz[1] != 0), _TURN)))


def rays_towards(fan: Fan, boxes: Tensor) -> Picked:
    """An even share of the returns whose azimuth is that of a box, or of the ground around it."""
    signs = constant([1, 1, -1, -1, 1, -1, 1, -1], boxes).view(2, 4)
    x, y = (signs * (boxes[:, 3:5, None] / 2 + AROUND_M)).unbind(1)
    bearing, distance = torch.atan2(boxes[:, 1], boxes[:, 0]), boxes[:, :2].norm(dim=1)
    cos, sin = (part(boxes[:, 6] - bearing)[:, None] for part in (torch.cos, torch.sin))
    left, right = torch.atan2(x * sin + y * cos, distance[:, None] + x * cos - y * sin).aminmax(
        dim=1
    )
    width = _steps(right - left).where(right - left < math.pi, _TURN)
    start = _steps(bearing + left) & (_TURN - 1)

    ends = torch.stack([start, (start + width) & (_TURN - 1), torch.full_like(start, _TURN)])
    first, last, total = torch.searchsorted(fan.azimuth, ends)[:, :, None]
    count = last - first + total * (start + width >= _TURN)[:, None]
    places, valid = spread_over(count, RAYS)
    places = first + places
    rows = fan.order.take(places.where(places < total, places - total))
    xyz = fan.xyz.gather(1, rows.view(1, -1).expand(3, -1)).view(3, -1, RAYS)
    return Picked(xyz.transpose(0, 1), valid, rows)


def around_boxes(rays: Picked, boxes: Tensor) -> Picked:
    """An even share of those that end in or beside their box."""
    beyond = into_boxes(rays.xyz, boxes).abs() - boxes[:, 3:6, None] / 2
    return some_of(rays, rays.valid & (beyond.amax(1) < AROUND_M), AROUND_POINTS)


def some_of(picked: Picked, wanted: Tensor, most: int) -> Picked:
    running = wanted.cumsum(1)
    places, valid = spread_over(running[:, -1:], most)
    columns = torch.searchsorted(running, places + 1).where(valid, 0)
    xyz = picked.xyz.gather(2, columns[:, None].expand(-1, 3, -1))
    return Picked(xyz, valid, picked.rows.gather(1, columns))


def spread_over(count: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """For counts (M, 1): up to `most` distinct places below each, and which are real."""
    slots = torch.arange(most, device=count.device)
    stride = count.clamp(min=most).float() / most
    # A regular stride could fall in step with the beams, and take only some of them.
    jitter = (slots * 0.618034).frac() * (stride - 1)
    valid = slots < count
    return (slots * stride + jitter).long().minimum(count - 1).where(valid, 0), valid


def _steps(angle: Tensor) -> Tensor:
    return (angle * (_TURN / math.tau)).floor().long()
