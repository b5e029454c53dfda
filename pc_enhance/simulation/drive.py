"""Scans of simulated places: a drive for demos, and unrelated random scans for training."""

from collections.abc import Sequence

import numpy as np

from pc_enhance.errors import ConfigError
from pc_enhance.simulation.indoors import indoors
from pc_enhance.simulation.scene import Scene, pose
from pc_enhance.simulation.sensors import SENSORS, random_lidar
from pc_enhance.simulation.street import street


def simulated_drive(sensor: str = "vlp16", frames: int = 1, seed: int = 0) -> list[np.ndarray]:
    """Consecutive scans from a car's roof at 5 m/s, going round the same 60 m of street."""
    if sensor not in SENSORS:
        raise ConfigError(f"sensor: {sensor!r} is not one of {', '.join(SENSORS)}")
    rng = np.random.default_rng(seed)
    scene = Scene(street(rng))
    positions = (0.5 * np.arange(frames) + 30) % 60 - 30
    return [scene.scan(SENSORS[sensor], pose(x, 0, 1.8), rng) for x in positions]


def random_scan(
    rng: np.random.Generator, road_users: Sequence[np.ndarray], objects: Sequence[np.ndarray]
) -> np.ndarray:
    """A random sensor, mounted at a random height and a little askew, in a random place."""
    if rng.random() < 0.3:
        parts, height = indoors(rng, objects), rng.uniform(0.3, 2.0)
    else:
        parts, height = street(rng, road_users), rng.uniform(0.6, 2.6)
    roll, pitch = rng.normal(0, rng.choice([0.01, 0.01, 0.06]), 2)
    mount = pose(0, 0, height, roll, pitch, rng.uniform(-np.pi, np.pi))
    return Scene(parts).scan(random_lidar(rng), mount, rng)
