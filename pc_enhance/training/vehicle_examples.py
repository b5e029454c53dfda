"""Many examples from one view: other body shapes, other slopes, and a detector's boxes."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from pc_enhance.pipelines.vehicles.fitting import grown_boxes
from pc_enhance.pipelines.vehicles.frames import extent

#: A detector's standard errors: x, y and z in metres, the sizes as shares, and yaw in radians.
_BOX_ERRORS = (0.15, 0.15, 0.1, 0.05, 0.05, 0.05, math.radians(3))
_FLIPPED, _FITTED, _WITHOUT_MIRRORS = 0.1, 0.2, 0.3


class Views(NamedTuple):
    xyz: Tensor  # (B, 3, K) returns
    sensor: Tensor  # (B, 3, 1)
    surface: Tensor  # (B, 3, G)
    on_vehicle: Tensor  # (B, K)
    valid: Tensor  # (B, K)

    def moved(self, move: Callable[[Tensor], Tensor]) -> "Views":
        return self._replace(
            xyz=move(self.xyz), sensor=move(self.sensor), surface=move(self.surface)
        )


def reshaped(views: Views, random: Generator) -> Views:
    """Bend each vehicle and its returns alike, keeping it symmetric. It stands on the origin."""
    count = len(views.valid)
    half_length = views.surface[:, 0].amax(1, keepdim=True)
    height = views.surface[:, 2].amax(1, keepdim=True)
    bend = torch.randn(12, count, 1, generator=random).clamp(-2, 2)
    stretch = (0.04 * bend[:3] + 0.04 * bend[3] - 0.03).exp()
    side = torch.where(torch.rand(count, 1, generator=random) < 0.5, -1, 1)
    tilt = 0.015 * torch.randn(2, count, 1, generator=random)
    tilt *= torch.rand(count, 1, generator=random) < 0.5

    def move(xyz: Tensor) -> Tensor:
        x, y, z = xyz.unbind(1)
        along, up = (x / half_length).clamp(-1, 1), (z / height).clamp(0, 1)
        middle, waist = 1 - along * along, up * (1 - up)
        cabin = 0.04 * bend[4] * middle + 0.04 * bend[5] * up * up + 0.05 * bend[6] * along * up
        x = (x + half_length * cabin) * stretch[0]
        y = y * (1 + 0.04 * bend[7] * up + 0.03 * bend[8] * middle) * (stretch[1] * side)
        rake = 0.03 * bend[9] * along + 0.04 * bend[10] * middle
        z = (z + height * (up * rake + 0.08 * bend[11] * waist)) * stretch[2]
        return torch.stack([x, y, z + tilt[0] * x + tilt[1] * y], 1)

    return views.moved(move)


def as_detected(views: Views, random: Generator) -> tuple[Views, Tensor, Tensor]:
    """The views about their sensors, a box for each, and which of the boxes were fitted."""
    count, sensor = len(views.valid), views.sensor
    flipped, fitted, tight, reverse, accuracy = torch.rand(5, count, generator=random)
    errors = torch.randn(count, 7, generator=random) * torch.tensor(_BOX_ERRORS)
    errors *= (0.25 + 1.15 * accuracy)[:, None]

    low, high = views.surface.aminmax(dim=2)
    # Some labellers leave the mirrors out. They are above the body's widest part.
    is_low = views.surface[:, 2] < (low[:, 2:] + high[:, 2:]) / 2
    for bound, body in zip((low, high), extent(views.surface[:, 1], is_low), strict=True):
        bound[:, 1] = body.where(tight < _WITHOUT_MIRRORS, bound[:, 1])
    centre, yaw = (low + high) / 2 - sensor[:, :, 0], errors[:, 6]
    size = (high - low) * (1 + errors[:, 3:6])
    heading = yaw + math.pi * (flipped < _FLIPPED)
    detected = torch.cat([centre + errors[:, :3], size, heading[:, None]], 1)

    views = views.moved(lambda xyz: xyz - sensor)
    ground = low[:, 2] - sensor[:, 2, 0] + errors[:, 2]
    grown = grown_boxes(views.xyz, views.on_vehicle, 1.5 * yaw + math.pi * (reverse < 0.5), ground)
    fitted = fitted < _FITTED
    return views, grown.where(fitted[:, None], detected), fitted
