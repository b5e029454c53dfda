"""Mesh files, and even samples of their surface."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.ops.points import farthest_points

if TYPE_CHECKING:
    from trimesh import Trimesh

MESH_SUFFIXES = (".off", ".ply", ".obj", ".stl")


def read_mesh(path: Path) -> "Trimesh":
    import trimesh

    with blaming(path), parsing("mesh"):
        mesh = trimesh.load_mesh(path, process=False)
        if not 0 < mesh.area < np.inf:
            raise CloudError("has no triangles")
    return mesh


def sample_evenly(mesh: "Trimesh", count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Points and normals (count, 3), in an order whose every beginning is evenly spread."""
    from trimesh.sample import sample_surface

    xyz, faces = sample_surface(mesh, 3 * count, seed=seed)[:2]
    xyz = np.asarray(xyz, np.float32)
    order = farthest_points(torch.from_numpy(xyz)[None], count)[0].numpy()
    return xyz[order], mesh.face_normals[faces[order]].astype(np.float32)
