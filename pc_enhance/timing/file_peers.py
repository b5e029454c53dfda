"""Other libraries' ways with point files of x, y, z and intensity. Each imports when called."""

from collections.abc import Callable
from importlib import import_module as library
from pathlib import Path
from typing import Any

import numpy as np

Peers = dict[str, Callable[[], Any]]


def readers(path: Path) -> Peers:
    """Each reads the whole file, and returns its x."""

    def text(separator: str) -> Peers:
        def arrow() -> np.ndarray:
            csv = library("pyarrow.csv")
            names = csv.ReadOptions(skip_rows=1, autogenerate_column_names=True)
            return csv.read_csv(path, names, csv.ParseOptions(delimiter=separator))[0].to_numpy()

        def polars() -> np.ndarray:
            options = {"separator": separator, "has_header": False, "skip_rows": 1}
            return library("polars").read_csv(path, **options)[:, 0].to_numpy()

        return {
            "numpy": lambda: np.loadtxt(path, delimiter=separator, skiprows=1)[:, 0],
            "pyarrow": arrow,
            "polars": polars,
        }

    by_suffix: dict[str, Peers] = {
        ".bin": {"numpy": lambda: np.fromfile(path, "<f4")[::4]},
        ".npy": {"numpy": lambda: np.load(path)["x"]},
        ".pcd": {"pypcd4": lambda: library("pypcd4").PointCloud.from_path(path).pc_data["x"]},
        ".ply": {
            "plyfile": lambda: library("plyfile").PlyData.read(path)["vertex"]["x"],
            "trimesh": lambda: library("trimesh").load(path).vertices[:, 0],
        },
        ".xyz": text(" "),
        ".csv": text(","),
    }
    return by_suffix[path.suffix]


def writers(path: Path, cloud: np.ndarray, encoding: str | None) -> Peers:
    table = cloud.view("<f4").reshape(-1, 4)

    def pypcd4() -> None:
        pcd = library("pypcd4")
        pcd.PointCloud.from_xyzi_points(table).save(path, pcd.Encoding(encoding or "binary"))

    def plyfile() -> None:
        ply = library("plyfile")
        ply.PlyData([ply.PlyElement.describe(cloud, "vertex")], encoding == "ascii").write(path)

    columns = {name: cloud[name] for name in cloud.dtype.names or ()}
    text: Peers = {
        "numpy": lambda: np.savetxt(path, table, "%.9g"),
        "pyarrow": lambda: library("pyarrow.csv").write_csv(
            library("pyarrow").table(columns), path
        ),
        "polars": lambda: library("polars").DataFrame(columns).write_csv(path),
    }
    by_suffix: dict[str, Peers] = {
        ".bin": {"numpy": lambda: table.tofile(path)},
        ".npy": {"numpy": lambda: np.save(path, cloud)},
        ".pcd": {"pypcd4": pypcd4},
        ".ply": {"plyfile": plyfile},
    }
    return by_suffix.get(path.suffix, text)
