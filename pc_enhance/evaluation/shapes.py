"""Test cases for clouds without beams: a sparse shape, dense samples of it, perhaps its mesh."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation import shape_metrics
from pc_enhance.evaluation.cases import read_truth
from pc_enhance.io.files import point_files, read_points
from pc_enhance.io.meshes import MESH_SUFFIXES, read_mesh, sample_evenly
from pc_enhance.io.ply import has_faces
from pc_enhance.pipelines.recognition import why_degenerate
from pc_enhance.pipelines.sensor_cloud import SensorCloud

if TYPE_CHECKING:
    from trimesh import Trimesh

_SPARSE = 2048
#: Where benchmarks, PU1K and PU-GAN keep the meshes: in the cases' folder, or up to two above it.
_MESH_FOLDERS = ("meshes", "original_meshes", "test")


class Shape(NamedTuple):
    name: str
    given: np.ndarray
    dense: np.ndarray
    mesh: "Trimesh | None"
    paper: bool = False

    @staticmethod
    def of(name: str, cloud: SensorCloud, ratio: int) -> "Shape":
        """Keep one point in `ratio`, at random."""
        if reason := why_degenerate(cloud):
            raise CloudError(reason)
        dense = np.random.default_rng(0).permutation(xyz_of(cloud.records) - cloud.origin)
        return Shape(name, dense[: len(dense) // ratio], dense, None)

    def score(self, output: np.ndarray) -> dict[str, float]:
        return shape_metrics.score(self.given, output, self.dense, self.mesh, self.paper)

    def with_noise(self, level: float) -> "Shape":
        """`level` is a standard deviation, as a share of the shape's radius."""
        radius = shape_metrics.radius_of(self.dense)
        noise = np.random.default_rng(0).normal(0, level * radius, self.given.shape)
        return self._replace(given=self.given + noise)


def holds_shapes(path: Path) -> bool:
    if _meshes_in(path) or any(path.glob("gt_*/")):
        return True
    truth = next(path.glob("truth/*.npz"), None)
    return truth is not None and "dense" in read_truth(truth)


def load_shapes(path: Path, ratio: int) -> Iterator[Shape]:
    """From meshes; from input_*/ beside gt_*/; or from input/ beside truth/NAME.npz."""
    if files := _meshes_in(path):
        for file in files:
            mesh = read_mesh(file)
            dense = sample_evenly(mesh, ratio * _SPARSE, 0)[0].astype(float)
            given = np.random.default_rng(0).permutation(dense)[:_SPARSE]
            yield Shape(file.name, given, dense, mesh)
        return

    near = [path.resolve(), *path.resolve().parents[:2]]
    folders = [folder / name for folder in near for name in _MESH_FOLDERS]
    meshes = {file.stem: file for folder in reversed(folders) for file in _meshes_in(folder)}
    for file in point_files(_only_folder(path, "input*")):
        given = xyz_of(read_points(file))
        dense = _dense(path, file, ratio * len(given))
        found = read_mesh(meshes[file.stem]) if file.stem in meshes else None
        yield Shape(file.name, given.astype(float), dense.astype(float), found)


def _dense(path: Path, file: Path, count: int) -> np.ndarray:
    if (path / "truth").is_dir():
        source = path / "truth" / f"{file.stem}.npz"
        dense = read_truth(source, "dense")["dense"]
    else:
        source = _only_folder(path, f"gt_{count}") / file.name
        dense = xyz_of(read_points(source))
    if len(dense) != count:
        raise CloudError(f"{source}: has {len(dense):,} points, and this ratio needs {count:,}")
    return dense


def _only_folder(path: Path, pattern: str) -> Path:
    folders = [folder for folder in path.glob(pattern) if folder.is_dir()]
    if len(folders) != 1:
        raise CloudError(f"{path}: needs one folder named {pattern}, and has {len(folders)}")
    return folders[0]


def _meshes_in(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if _is_mesh(file)]


def _is_mesh(file: Path) -> bool:
    if file.suffix.lower() != ".ply":
        return file.suffix.lower() in MESH_SUFFIXES
    try:
        return has_faces(file)
    except (CloudError, OSError):
        return False  # Whoever reads it as a cloud names the fault.
