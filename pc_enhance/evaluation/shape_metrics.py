"""Scoring a densified shape against dense samples of it, and against its mesh."""

from typing import TYPE_CHECKING

import numpy as np

from pc_enhance.evaluation.distances import Nearest

if TYPE_CHECKING:
    from trimesh import Trimesh

_SAMPLES, _CANDIDATES, _ROWS = 60_000, 12, 16_384


def score(
    given: np.ndarray, output: np.ndarray, dense: np.ndarray, mesh: "Trimesh | None", paper: bool
) -> dict[str, float]:
    """CD, HD and, with a mesh, P2F, in thousandths; and the CD over the input's own.

    CD and HD sum the mean and the largest squared distance of both directions, with `dense`
    fitted to the unit sphere. The PUFM authors (`paper`) keep the file's units and halve CD.
    """
    radius = 1.0 if paper else radius_of(dense)
    truth = Nearest(dense)

    def squared(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        out, back = truth.distance(cloud), Nearest(cloud).distance(dense)
        return out**2 / radius**2, back**2 / radius**2

    both = squared(output)
    chamfer, before = (sum(part.mean() for part in parts) for parts in (both, squared(given)))
    figures = {
        "cd_e3": 1e3 * chamfer / (2 if paper else 1),
        "hd_e3": 1e3 * sum(part.max() for part in both),
        "cd_over_input": chamfer / before if before else np.inf,
    }
    if mesh is not None:
        figures["p2f_e3"] = 1e3 * distance_to_mesh(output, mesh).mean() / radius
    return {name: float(value) for name, value in figures.items()}


def radius_of(points: np.ndarray) -> float:
    return float(np.linalg.norm(points - points.mean(0), axis=1).max())


def distance_to_mesh(points: np.ndarray, mesh: "Trimesh") -> np.ndarray:
    """To the nearest triangle, among those that own the nearest samples of the surface."""
    from trimesh.sample import sample_surface
    from trimesh.triangles import closest_point

    samples, faces = sample_surface(mesh, _SAMPLES, seed=0)[:2]
    proper = np.flatnonzero(mesh.area_faces > 0)
    tree = Nearest(np.concatenate([samples, mesh.triangles_center[proper]]))
    faces, distances = np.concatenate([faces, proper]), []
    for part in np.array_split(points, len(points) // _ROWS + 1):
        triangles = mesh.triangles[faces[tree.rows(part, _CANDIDATES).ravel()]]
        repeated = np.repeat(part, _CANDIDATES, axis=0)
        distance = np.linalg.norm(closest_point(triangles, repeated) - repeated, axis=1)
        distances.append(np.nanmin(distance.reshape(-1, _CANDIDATES), axis=1))
    return np.concatenate(distances)
