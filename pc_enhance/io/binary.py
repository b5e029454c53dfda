"""KITTI-style .bin files: rows of little-endian float32, with nothing to say how long a row is."""

from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import AXES, as_records, coordinates, has_return, intensity, ring
from pc_enhance.errors import CloudError
from pc_enhance.io.fields import (
    FLOAT32_REACH,
    columns_of,
    flattened,
    numeric,
    record,
    report_left_out,
    warn_once,
)

_NUSCENES = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "ring")])
_GROUPS_COMPARED = 256
#: Rows that are looked at before all are. They miss a sign in 1% of rows once in 30,000 files.
_SCREEN = np.arange(1024) * 0.6180339887498949 % 1


def read_binary(path: Path, columns: int | None) -> np.ndarray:
    """Rows of `columns` floats; by default KITTI's four, or nuScenes' five if the values say so."""
    raw = np.fromfile(path, np.uint8)
    if columns is None and _holds_rings(raw):
        return raw.view(_NUSCENES)
    width = columns or standard_width(path)
    if len(raw) % (4 * width):
        raise CloudError(
            f"{len(raw):,} bytes are not whole points of {width} floats: the file is cut short, "
            "or --columns must give the floats per point"
        )
    points = raw.view("<f4").reshape(-1, width)
    if columns is None and (symptom := _sign_of_wrong_width(points)):
        raise CloudError(
            f"read as {width} floats a point it has {symptom}: "
            "give the floats per point with --columns"
        )
    return points


def standard_width(path: Path) -> int:
    return 5 if path.name.lower().endswith(".pcd.bin") else 4


def _sign_of_wrong_width(points: np.ndarray) -> str | None:
    # Coordinates land in the intensity column, or other fields take turns as coordinates.
    if _may_be_negative(points[:, 3]) and np.count_nonzero(points[:, 3] < 0) > 0.01 * len(points):
        return "negative intensities"
    if any(_rows_take_turns(points, period) for period in (2, 3)):
        return "rows that are not points"
    return None


def _may_be_negative(column: np.ndarray) -> bool:
    return len(column) > 0 and bool((column[(_SCREEN * len(column)).astype(int)] < 0).any())


def _rows_take_turns(points: np.ndarray, period: int) -> bool:
    """Whether every `period`-th row lies in other directions, or at another scale, than the rest.

    Neighbouring rows of a real cloud may differ in elevation, as in firing order, but not in these.
    """
    if len(points) < period * _GROUPS_COMPARED:
        return False
    groups = np.arange(_GROUPS_COMPARED) * (len(points) // period - 1) // (_GROUPS_COMPARED - 1)
    sample = points.take((period * groups + np.arange(period)[:, None]).ravel(), 0)
    valid = has_return(sample).reshape(period, -1)
    if not valid[1:].any() and valid[0].mean() > 0.5:
        return not points[1::period, :3].any()  # padding
    xyz = sample.T[:3].reshape(3, period, -1).compress(valid.all(0), 2).astype(np.float64)
    if (count := xyz.shape[2]) < _GROUPS_COMPARED // 2:
        return False
    reach = np.sqrt(np.sort((xyz * xyz).sum(0)))
    spread = (reach[:, -count // 10] - reach[:, count // 10]).tolist()
    negative = (xyz[:2] < 0).sum(2).tolist()
    is_turned = any(max(axis) - min(axis) > count / 4 for axis in negative)
    return is_turned or max(spread) > 20 * min(spread) + 0.01


def _holds_rings(raw: np.ndarray) -> bool:
    if not len(raw) or len(raw) % _NUSCENES.itemsize:
        return False
    beam, x = raw.view(_NUSCENES)["ring"], raw.view(_NUSCENES)["x"]
    # The first rows settle most files.
    parts = slice(_GROUPS_COMPARED), slice(None)
    with np.errstate(invalid="ignore"):
        are_rings = all(
            ((b == np.round(b)) & (b >= 0) & (b < 256)).all() for b in (beam[p] for p in parts)
        )
        # On a grid of whole coordinates, every column would pass for one.
        return are_rings and any((x[part] != np.round(x[part])).any() for part in parts)


def write_binary(path: Path, points: np.ndarray, keep_columns: bool) -> None:
    """Every numeric field, or else KITTI's four, or nuScenes' five under a name in .pcd.bin."""
    records, width = as_records(points), standard_width(path)
    doubles = [column for column in coordinates(records) if column.itemsize > 4]
    if records.dtype.names or not (keep_columns or records.shape[1] == width):
        columns = flattened(numeric(columns_of(records), ".bin"))
        # A .bin file has no names, so x, y and z must come first.
        chosen = [columns.pop(axis) for axis in AXES]
        if keep_columns:
            chosen += columns.values()
        else:
            extras = [intensity(records), ring(records)][: width - 3]
            chosen += [np.zeros(len(records)) if extra is None else extra for extra in extras]
            kept = [extra.ctypes.data for extra in chosen]
            report_left_out(".bin", (n for n, c in columns.items() if c.ctypes.data not in kept))
        floats = {str(i): column.astype("<f4", copy=False) for i, column in enumerate(chosen)}
        records = record(floats, records).view("<f4")
    if any(np.abs(c[np.isfinite(c)]).max(initial=0) > FLOAT32_REACH for c in doubles):
        warn_once(f".bin rounds coordinates beyond {FLOAT32_REACH} m visibly; .pcd and .ply do not")
    path.write_bytes(records.astype("<f4", copy=False).data)
