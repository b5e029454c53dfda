"""Cars on level ground, for tests and timings."""

from collections.abc import Sequence

import numpy as np

from pc_enhance.simulation.plain_car import plain_car
from pc_enhance.simulation.scene import BOX, Part, Scene, placed, pose
from pc_enhance.simulation.sensors import Lidar

SENSOR_HEIGHT_M = 1.8


def car_boxes(places: Sequence[Sequence[float]]) -> np.ndarray:
    """(M, 7) about the sensor, for cars at `places`: x, y and yaw."""
    size = np.ptp(plain_car(), axis=(0, 1))
    height = size[2] / 2 - SENSOR_HEIGHT_M
    return np.array([(x, y, height, *size, yaw) for x, y, yaw in places]).reshape(-1, 7)


def in_a_spiral(count: int) -> list[tuple[float, float, float]]:
    """Places from 8 m outwards, which hide little of each other."""
    turns = np.arange(count)
    distance, bearing = 8 + 3.5 * np.sqrt(turns), 2.4 * turns
    return list(zip(distance * np.cos(bearing), distance * np.sin(bearing), turns, strict=True))


def scan_cars(
    lidar: Lidar, places: Sequence[Sequence[float]], others: Sequence[Part] = ()
) -> np.ndarray:
    """A scan of a walled yard. `others` stand on z = 0."""
    parts = [Part(placed(BOX, (0, 0, 0), (110, 110, 40)), 0.5), *others]
    parts += [Part(placed(plain_car(), (x, y, 0), 1, yaw), 0.4) for x, y, yaw in places]
    return Scene(parts).scan(lidar, pose(0, 0, SENSOR_HEIGHT_M), np.random.default_rng(0))
