"""One vehicle among kerbs, walls and hedges, as LiDARs see it, and its whole outer surface."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pc_enhance.simulation.scene import BALL, BOX, CYLINDER, Part, Scene, placed, pose
from pc_enhance.simulation.sensors import SENSORS, Lidar, random_lidar

NEAREST_M, FARTHEST_M = 5.0, 70.0
_MOST_COLUMNS = 160


def outer_surface(triangles: np.ndarray, rays: int, rng: Generator) -> np.ndarray:
    """(N, 3): where rays from all around and above first meet the mesh. It has no underside."""
    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    up, azimuth = rng.uniform(-0.1, 1, rays), rng.uniform(0, 2 * np.pi, rays)
    flat = np.sqrt(1 - up**2)
    back = np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), up], 1)
    origins = rng.uniform(low, high, (rays, 3)) + np.linalg.norm(high - low) * back
    hits = Scene([Part(triangles, 1)]).cast(origins, -back, np.eye(4))
    return (origins - hits["tfar"][:, None] * back)[hits["primID"] >= 0]


def parked(vehicle: np.ndarray, rng: Generator) -> Scene:
    """`vehicle` stands on the origin, facing along x."""
    size = np.ptp(vehicle, axis=(0, 1))
    shade, dropout = rng.uniform(0.05, 0.7), rng.choice([0, 0.05, 0.1, 0.2, 0.4])
    road = placed(BOX, (0, 0, -1), (200, 200, 1))
    parts = [Part(road, 0.25, rng.choice([0, 0.1, 0.7]), rng.choice([0, 0.02]))]
    if rng.random() < 0.45:
        vehicle = _seen_through(vehicle, size, rng)
    parts.append(Part(vehicle, shade, dropout))
    if rng.random() < 0.4:
        parts += _clutter(size, rng)
    return Scene(parts)


def view(scene: Scene, size: np.ndarray, reach: float, rng: Generator) -> tuple[np.ndarray, ...]:
    """The returns (N, 3) within `reach` of the vehicle's sides, and the sensor, in its frame."""
    bearing = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.3:  # In traffic, most vehicles show their front or back.
        bearing = rng.choice([0, np.pi]) + rng.normal(0, 0.25)
    distance = NEAREST_M * (FARTHEST_M / NEAREST_M) ** rng.beta(1.3, 1.6) + max(size[0] / 2 - 3, 0)
    at = np.r_[distance * np.cos(bearing), distance * np.sin(bearing), rng.triangular(1, 1.8, 2.6)]
    radius = np.hypot(size[0], size[1]) / 2 + reach
    lidar = _aimed(_any_lidar(rng), distance, radius, at[2], size[2] + 0.6)
    if not len(lidar.elevations):
        return np.empty((0, 3)), at
    mount = pose(at[0], at[1], at[2], yaw=bearing + np.pi + rng.uniform(-0.01, 0.01))
    scan = scene.scan(lidar, mount, rng)
    xyz = np.stack([scan["x"], scan["y"], scan["z"]], 1)
    if rng.random() < 0.3:
        xyz = xyz[~_hidden(xyz, distance, at[2], rng)]
    xyz = xyz @ mount[:3, :3].T + at
    return xyz[(np.abs(xyz[:, :2]) < size[:2] / 2 + reach).all(1)], at


def in_sight(
    scene: Scene, size: np.ndarray, sensor: np.ndarray, rays: int, rng: Generator
) -> np.ndarray:
    """(N, 3): what a far denser sensor would see of the vehicle, seats behind glass included."""
    directions = rng.uniform(size * [-0.5, -0.5, 0.1], size * [0.5, 0.5, 1], (rays, 3)) - sensor
    hits = scene.cast(np.tile(sensor, (rays, 1)), directions, np.eye(4))
    xyz = (sensor + hits["tfar"][:, None] * directions)[hits["primID"] >= 0]
    return xyz[is_on_vehicle(xyz, size)]


def is_on_vehicle(xyz: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.all(np.abs(xyz[:, :2]) < size[:2] / 2 + 0.05, 1) & (xyz[:, 2] > 0.2)


def _any_lidar(rng: Generator) -> Lidar:
    lidar = random_lidar(rng) if rng.random() < 0.3 else SENSORS[rng.choice(list(SENSORS))]
    every = rng.choice([1, 2, 4]) if len(lidar.elevations) >= 64 else 1
    return replace(
        lidar.with_beams(np.arange(rng.integers(every), len(lidar.elevations), every)),
        columns=int(rng.choice([lidar.columns, 1800])),
        range_noise=rng.uniform(0.008, 0.03),
        max_range=rng.uniform(90, 200),
    )


def _aimed(lidar: Lidar, distance: float, radius: float, height: float, top: float) -> Lidar:
    """Only the rays that can meet an upright cylinder `distance` ahead."""
    ends = np.array([max(distance - radius, 0.5), distance + radius])
    lowest = np.degrees(np.arctan2(-height, ends)).min()
    highest = np.degrees(np.arctan2(top - height, ends)).max()
    beams = np.flatnonzero((lidar.elevations > lowest) & (lidar.elevations < highest))
    share = np.arcsin(min(radius / distance, 1)) / np.pi
    columns = int(min(lidar.columns, _MOST_COLUMNS / share))
    return replace(lidar.with_beams(beams), columns=columns, share=share)


def _hidden(xyz: np.ndarray, distance: float, height: float, rng: Generator) -> np.ndarray:
    """The returns behind something nearer: a pole, a wall or another car."""
    across = distance * xyz[:, 1] / np.maximum(xyz[:, 0], 0.1)
    up = height + distance * xyz[:, 2] / np.maximum(xyz[:, 0], 0.1)
    width = rng.choice([rng.uniform(0.1, 0.6), rng.uniform(1.5, 5)])
    middle = rng.uniform(-1, 1) * (1 + width / 2)
    return (np.abs(across - middle) < width / 2) & (up < rng.choice([rng.uniform(0.4, 1.3), 9]))


def _seen_through(vehicle: np.ndarray, size: np.ndarray, rng: Generator) -> np.ndarray:
    """Without most of its windows, and with seats. The meshes do not say what is glass."""
    normals = np.cross(vehicle[:, 1] - vehicle[:, 0], vehicle[:, 2] - vehicle[:, 0])
    is_steep = np.abs(normals[:, 2]) < 0.93 * np.linalg.norm(normals, axis=1)
    heights = vehicle[:, :, 2] / size[2]
    is_glass = is_steep & (heights.min(1) > rng.uniform(0.6, 0.68)) & (heights.mean(1) < 0.92)
    shell = vehicle[~is_glass | (rng.random(len(vehicle)) < rng.uniform(0.1, 0.5))]
    seats = [
        placed(BOX, (x * size[0], y * size[1], 0.3 * size[2]), (0.15, 0.35, 0.5 * size[2]))
        for x in (-0.22, 0.0)
        for y in (-0.19, 0.19)
    ]
    return np.concatenate([shell, *seats])


def _clutter(size: np.ndarray, rng: Generator) -> Iterator[Part]:
    def beside(depth: float, gap: float) -> float:
        return rng.choice([-1, 1]) * (size[1] / 2 + depth / 2 + rng.uniform(0.05, gap))

    if rng.random() < 0.6:
        yield Part(placed(BOX, (0, beside(3, 0.7), 0), (40, 3, rng.uniform(0.06, 0.2))), 0.3)
    if rng.random() < 0.4:
        extent = (rng.uniform(2, 15), 0.5, rng.uniform(0.5, 3))
        wall = placed(BOX, (rng.normal(0, 2), beside(0.9, 1), 0), extent)
        yield Part(wall, 0.4, roughness=rng.choice([0, 0.1]))
    if rng.random() < 0.4:
        width = rng.uniform(0.08, 0.5)
        at = (rng.uniform(-0.5, 0.5) * size[0], beside(width, 0.7), 0)
        yield Part(placed(CYLINDER, at, (width, width, rng.uniform(0.8, 4))), 0.4)
    if rng.random() < 0.4:
        x = rng.choice([-1, 1]) * (size[0] / 2 + 2 + rng.uniform(0.2, 1.2))
        yield Part(placed(BALL, (x, rng.normal(0, 0.3), 0.1), (4, 1.9, 1.3)), 0.3)
