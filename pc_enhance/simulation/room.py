"""A scan whose true surfaces are known in closed form, made with numpy alone."""

import numpy as np

from pc_enhance.simulation.sensors import Lidar

#: The opposite corners of the hall, and the x, y and radius of the pole in it.
HALL = np.array([[-14.0, -9.0, -1.8], [20.0, 11.0, 6.0]])
POLE = (6.0, 2.0, 0.15)


def room_scan(beams: int = 16, columns: int = 1800, seed: int = 0) -> np.ndarray:
    """A hall with one pole, seen by beams from 15 to -15 degrees."""
    return scan_room(Lidar(np.linspace(15, -15, beams), columns), seed)


def scan_room(lidar: Lidar, seed: int = 0) -> np.ndarray:
    origins, directions = lidar.rays()
    with np.errstate(divide="ignore"):
        to_wall = ((HALL[:, None] - origins) / directions).max(0).min(1)
    flat = np.hypot(directions[:, 0], directions[:, 1])
    along = directions[:, :2] @ POLE[:2] / flat
    inside = POLE[2] ** 2 - (POLE[0] ** 2 + POLE[1] ** 2 - along**2)
    hits_pole = (inside > 0) & (along > 0)
    to_pole = np.where(hits_pole, (along - np.sqrt(np.abs(inside))) / flat, np.inf)
    intensity = np.where(to_pole < to_wall, 90.0, 30.0)
    return lidar.record(np.minimum(to_wall, to_pole), intensity, np.random.default_rng(seed))


def distance_to_room(xyz: np.ndarray) -> np.ndarray:
    """How far each point (N, 3) is from the nearest true surface."""
    to_wall = np.abs(xyz[:, None] - HALL).min((1, 2))
    return np.minimum(to_wall, np.abs(np.linalg.norm(xyz[:, :2] - POLE[:2], axis=1) - POLE[2]))
