"""Cylindrical coordinates, in which beams and planes are both straight lines."""

from typing import NamedTuple

import torch
from torch import Tensor

#: Returns outside these bounds are the sensor's own housing, or not in metres.
NEAREST_M, FARTHEST_M = 0.2, 1000.0
#: About 80 degrees: azimuth means little closer to the axis.
STEEPEST_SLOPE = 5.7


class Polar(NamedTuple):
    """Points about the sensor's axis, with rho = hypot(x, y).

    A laser at height h and elevation e sees slope = tan e + h * nearness, and at one azimuth the
    nearness of any plane is linear in slope.
    """

    azimuth: Tensor
    slope: Tensor  # z / rho
    nearness: Tensor  # 1 / rho
    usable: Tensor  # False for padding and for points out of bounds

    def at(self, index: Tensor) -> "Polar":
        return Polar(*(values.index_select(0, index) for values in self))


def to_polar(xyz: Tensor) -> Polar:
    """From (3, N). Padding is (0, 0, 0)."""
    x, y, z = xyz
    rho = (x * x + y * y).sqrt()
    usable = (rho > NEAREST_M) & (rho < FARTHEST_M) & (z.abs() < STEEPEST_SLOPE * rho)
    nearness = rho.clamp(NEAREST_M, FARTHEST_M).reciprocal()
    slope = (z * nearness).clamp(-STEEPEST_SLOPE, STEEPEST_SLOPE)
    return Polar(torch.atan2(y, x), slope, nearness, usable)
