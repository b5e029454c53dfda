"""Where a sensor stands in a cloud's frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Pose(NamedTuple):
    position: np.ndarray  # (3,) float64
    #: (3, 3): the sensor's x, y and z as columns; None where they are the cloud's.
    axes: np.ndarray | None = None

    @staticmethod
    def of(origin: Sequence[float] | None) -> "Pose":
        """From x y z, or x y z roll pitch yaw: turns about the fixed x, y and z, as in ROS."""
        values = np.array((0, 0, 0) if origin is None else origin, np.float64)
        if not values[3:].any():
            return Pose(values[:3])
        roll, pitch, yaw = (_turn(axis, angle) for axis, angle in enumerate(values[3:]))
        return Pose(values[:3], yaw @ pitch @ roll)

    @staticmethod
    def about(position: np.ndarray, axis: np.ndarray) -> "Pose":
        """With its z along the unit vector `axis`, and otherwise turned as little as can be."""
        z = axis / np.linalg.norm(axis.astype(np.float64))
        y = np.cross(z, (1, 0, 0) if abs(z[0]) < 0.9 else (0, 0, -z[0]))
        y /= np.linalg.norm(y)
        return Pose(position, np.stack([np.cross(y, z), y, z], 1))

    @property
    def axis(self) -> np.ndarray:
        """The sensor's z."""
        return np.array([0, 0, 1.0]) if self.axes is None else self.axes[:, 2]

    def upright(self) -> "Pose":
        """Rolled over, if the sensor hangs upside down."""
        if self.axes is None or self.axis[2] > -0.5:
            return self
        return Pose(self.position, self.axes * (1, -1, -1))

    def to_sensor_axes(self, xyz: np.ndarray) -> np.ndarray:
        """Points (3, N) from the sensor, along its own axes instead of the cloud's."""
        if self.axes is None:
            return xyz
        # Not a matrix product, for which BLAS would wake threads of its own.
        return np.einsum("ji,jn->in", self.axes.astype(xyz.dtype), xyz, order="C")


def _turn(axis: int, angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.roll(np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]), (axis, axis), (0, 1))
