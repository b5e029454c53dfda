"""KITTI-style .bin files: rows of little-endian float32, with nothing to say how long a row is."""

from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import AXES, as_records
from pc_enhance.errors import CloudError

_NUSCENES = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "ring")])


def read_binary(path: Path, columns: int | None) -> np.ndarray:
    """Rows of `columns` floats; by default KITTI's four, or nuScenes' five if the values say so."""
    raw = np.fromfile(path, np.uint8)
    if columns is None and _holds_rings(raw):
        return raw.view(_NUSCENES)
    width = columns or (5 if path.name.lower().endswith(".pcd.bin") else 4)
    if len(raw) % (4 * width):
        raise CloudError(
            f"{len(raw):,} bytes are not whole points of {width} floats: the file is cut short, "
            "or --columns must give the floats per point"
        )
    points = raw.view("<f4").reshape(-1, width)
    # With the wrong row length, coordinates land in the intensity column.
    if columns is None and len(points) and np.mean(points[:, 3] < 0) > 0.01:
        raise CloudError(
            f"read as {width} floats a point it has negative intensities: "
            "give the floats per point with --columns"
        )
    return points


def _holds_rings(raw: np.ndarray) -> bool:
    if not len(raw) or len(raw) % _NUSCENES.itemsize:
        return False
    ring = raw.view(_NUSCENES)["ring"]
    return bool(np.all((ring == np.round(ring)) & (ring >= 0) & (ring < 256)))


def write_binary(path: Path, points: np.ndarray) -> None:
    records = as_records(points)
    if records.dtype.names:
        # A .bin file has no names, so x, y and z must come first.
        names = [*AXES, *(name for name in records.dtype.names if name not in AXES)]
        records = np.stack([records[name] for name in names], 1)
    records.astype("<f4", copy=False).tofile(path)
