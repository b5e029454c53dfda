"""What `vehicle` is shown of a box, in training and at run time alike.

Its frame is the box's, mirrored so that the sensor is on the left, and stretched so that the box
has a typical car's size. Only the box, the points and the sensor's position go into it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.ops.points import farthest_points, gather_points
from pc_enhance.pipelines.vehicles.frames import constant, into_boxes, sensor_in

#: The half size of every box, in the network's coordinates.
HALF_SIZE = (1.5, 0.625, 0.5)
#: The points that are taken from around each box, and how far beyond its sides, in metres.
AROUND_POINTS, AROUND_M = 1024, 1.5
#: How far a vehicle may stick out of its box: metres, and a share of the box's size.
_MARGIN_M, _MARGIN_SHARE = 0.25, 0.08
#: The ground is sought this far above and below the box's floor. Points this near it are cut.
GROUND_SEARCH_M, _GROUND_BAND_M = 0.4, 0.12
_FEWEST_ON_GROUND = 3


class Crops(NamedTuple):
    points: Tensor  # (M, N, 3): the network's input, padded with zeros
    context: Tensor  # (M, 10)
    scale: Tensor  # (M, 3): signed metres for each of the network's units
    local: Tensor  # (M, 3, K): the points around each box, in its own frame, in metres
    kept: Tensor  # (M, K): which of them are near the box and above the ground


def crop(around: Tensor, valid: Tensor, boxes: Tensor, fitted: Tensor, count: int) -> Crops:
    """From points `around` (M, 3, K) the `boxes`, about the sensor, of which `valid` are real.

    `fitted` (M,) marks boxes that were fitted to the points, and so say little of the far side.
    """
    local, size, sensor = into_boxes(around, boxes), boxes[:, 3:6], sensor_in(boxes)
    beyond = local.abs() - (size * (0.5 + _MARGIN_SHARE) + _MARGIN_M)[:, :, None]
    over_box = (beyond[:, 0] < 0) & (beyond[:, 1] < 0)
    floor = -size[:, 2] / 2
    ground, seen = _ground(local[:, 2], valid & ~over_box, floor)
    cut = ground + _GROUND_BAND_M * seen
    kept = valid & over_box & (beyond[:, 2] < 0) & (local[:, 2] > cut[:, None])

    scale = size / (2 * constant(HALF_SIZE, size))
    scale[:, 1] *= torch.where(sensor[:, 1] < 0, -1, 1)
    points = (local / scale[:, :, None]).where(kept[:, None], 0).transpose(1, 2).contiguous()
    distance = sensor[:, :2].norm(dim=1).clamp(min=1)
    context = [
        *(3 * (scale.abs() / 1.45).log()).unbind(1),
        sensor[:, 0] / distance,
        sensor[:, 1].abs() / distance,
        5 * sensor[:, 2] / distance,
        (distance / 20).log(),
        5 * (ground - floor),
        seen,
        fitted,
    ]
    return Crops(
        gather_points(points, farthest_points(points, count)),
        torch.stack([value.float() for value in context], 1),
        scale,
        local,
        kept,
    )


def to_network(xyz: Tensor, crops: Crops, boxes: Tensor) -> Tensor:
    """(M, 3, G) about the sensor -> (M, G, 3)"""
    return (into_boxes(xyz, boxes) / crops.scale[:, :, None]).transpose(1, 2).contiguous()


def _ground(z: Tensor, beside: Tensor, floor: Tensor) -> tuple[Tensor, Tensor]:
    """Its height, and whether it was seen. Where it was not, the box's floor stands in."""
    low = beside & ((z - floor[:, None]).abs() < GROUND_SEARCH_M)
    count = low.sum(1)
    # Below the median, since kerbs and the feet of walls lie only above the road.
    height = z.where(low, torch.inf).sort(1).values.gather(1, count[:, None] // 3)[:, 0]
    seen = count >= _FEWEST_ON_GROUND
    return height.where(seen, floor), seen
