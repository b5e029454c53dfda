"""Triangle scenes, and scanning them with Embree."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from pc_enhance.simulation.sensors import Lidar

#: Triangles (T, 3, 3), one unit wide, deep and tall, standing on the origin.
BOX, CYLINDER, BALL = (
    np.asarray(mesh.triangles) + np.array([0, 0, 0.5])
    for mesh in (
        trimesh.creation.box(),
        trimesh.creation.cylinder(0.5, 1, sections=12),
        trimesh.creation.icosphere(2, 0.5),
    )
)


class Part(NamedTuple):
    triangles: np.ndarray
    reflectivity: float  # 0 to 1
    dropout: float = 0.0  # the share of rays that it swallows, as glass and black paint do
    roughness: float = 0.0  # metres of extra range noise, as grass gives


def placed(
    triangles: np.ndarray, at: Sequence[float], size: Sequence[float] | float = 1, yaw: float = 0
) -> np.ndarray:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return (triangles * size) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + at


def load_props(paths: Sequence[Path]) -> list[np.ndarray]:
    """The triangles of each mesh file, stood on the origin."""
    meshes = [trimesh.load_mesh(path, process=False) for path in paths]
    feet = [np.r_[mesh.bounds.mean(0)[:2], mesh.bounds[0, 2]] for mesh in meshes]
    return [(m.triangles - foot).astype(np.float32) for m, foot in zip(meshes, feet, strict=True)]


class Scene:
    def __init__(self, parts: Sequence[Part]) -> None:
        triangles = np.concatenate([part.triangles for part in parts], dtype=np.float32)
        sizes = [len(part.triangles) for part in parts]
        self._materials = np.repeat([part[1:] for part in parts], sizes, axis=0)
        self._embree = EmbreeScene()
        self._mesh = TriangleMesh(self._embree, triangles)

    def cast(
        self, origins: np.ndarray, directions: np.ndarray, pose: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Embree's hits for rays (N, 3) in the frame of a sensor at `pose` (4, 4)."""
        origins = (origins @ pose[:3, :3].T + pose[:3, 3]).astype(np.float32)
        return self._embree.run(origins, (directions @ pose[:3, :3].T).astype(np.float32), output=1)

    def scan(self, lidar: Lidar, pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One sweep, in the frame of a sensor at `pose` (4, 4)."""
        origins, directions = lidar.rays()
        hits = self.cast(origins, directions, pose)
        directions = (directions @ pose[:3, :3].T).astype(np.float32)
        hit = hits["primID"] >= 0
        reflectivity, dropout, roughness = self._materials[hits["primID"]].T
        normals = np.where(hit[:, None], hits["Ng"], 1)
        facing = np.abs((normals * directions).sum(1)) / (np.linalg.norm(normals, axis=1) + 1e-20)
        distance = np.where(hit, hits["tfar"], lidar.max_range)

        # Dark, slanted and distant surfaces fade out, raggedly.
        echo = reflectivity * np.sqrt(facing) * (lidar.max_range / (distance + 1)) ** 2
        returns = hit & (echo > 0.1 * rng.lognormal(0, 0.25, len(hit)))
        returns &= rng.random(len(hit)) > dropout
        distance = distance + roughness * rng.normal(size=len(hit))
        intensity = 100 * reflectivity * (0.5 + 0.5 * facing) * rng.lognormal(0, 0.15, len(hit))
        return lidar.record(np.where(returns, distance, np.inf), intensity, rng)


def pose(
    x: float, y: float, z: float, roll: float = 0, pitch: float = 0, yaw: float = 0
) -> np.ndarray:
    return trimesh.transformations.compose_matrix(angles=(roll, pitch, yaw), translate=(x, y, z))
