"""Point records: reading geometry out of any layout, and adding points in that same layout.

A cloud is a float array (N, 3+) whose fourth column is intensity, or a structured array (N,) with
x, y and z. An organized cloud has one more leading axis. Records are only ever copied as raw
bytes: numpy's own copies of structured arrays skip the padding between fields.
"""

import numpy as np

from pc_enhance.errors import CloudError

#: Over twice the largest sweep of any spinning sensor: 128 beams, 3,600 columns, three returns.
MAX_POINTS = 4_000_000
MAX_BEAMS = 256
AXES = ("x", "y", "z")
INTENSITY_NAMES = ("intensity", "i", "reflectivity", "intensities", "remission")
RING_NAMES = ("ring", "channel", "laser_id", "laser_number")


def as_records(points: np.ndarray) -> np.ndarray:
    """Check the layout, and return the points in one row-major list, as a view where possible."""
    points = np.asarray(points)
    if points.dtype.names is None:
        if points.dtype.kind != "f" or points.ndim not in (2, 3) or points.shape[-1] < 3:
            raise CloudError(
                "points must be a float array of shape (N, 3+) or a structured array with x, y "
                f"and z, not {points.dtype} of shape {points.shape}"
            )
        return np.ascontiguousarray(points).reshape(-1, points.shape[-1])
    for axis in AXES:
        if axis not in points.dtype.names:
            raise CloudError(f"the cloud has no field {axis!r}: it has {list(points.dtype.names)}")
        if points.dtype[axis].kind != "f":
            raise CloudError(f"field {axis!r} must be one float, not {points.dtype[axis]}")
    if points.ndim not in (1, 2):
        raise CloudError(f"a structured cloud has one or two axes, not shape {points.shape}")
    opaque = points.view(np.dtype((np.void, points.dtype.itemsize)))
    return np.ascontiguousarray(opaque).reshape(-1).view(points.dtype)


def grid_shape(points: np.ndarray) -> tuple[int, int] | None:
    """(height, width) of an organized cloud."""
    shape = points.shape if points.dtype.names else points.shape[:-1]
    return (shape[0], shape[1]) if len(shape) == 2 and min(shape) > 1 else None


def coordinates(records: np.ndarray) -> list[np.ndarray]:
    """Views of x, y and z."""
    if records.dtype.names:
        return [records[axis] for axis in AXES]
    return [records[:, column] for column in range(3)]


def xyz_of(records: np.ndarray) -> np.ndarray:
    """A copy, (N, 3)."""
    return np.stack(coordinates(records), 1)


def intensity(records: np.ndarray) -> np.ndarray | None:
    if records.dtype.names:
        return _first_field(records, INTENSITY_NAMES)
    return records[:, 3] if records.shape[1] > 3 else None


def ring(records: np.ndarray) -> np.ndarray | None:
    return _first_field(records, RING_NAMES) if records.dtype.names else None


def laser_numbers(records: np.ndarray) -> np.ndarray | None:
    """The ring field as integers, if it can number several beams."""
    rings = ring(records)
    if rings is None or not len(rings) or not 0 <= rings.min() < rings.max() < MAX_BEAMS:
        return None
    return rings.astype(np.int64)


def _first_field(records: np.ndarray, names: tuple[str, ...]) -> np.ndarray | None:
    numeric = {
        name.lower(): name
        for name in records.dtype.names or ()
        if records.dtype[name].kind in "uif"
    }
    return next((records[numeric[name]] for name in names if name in numeric), None)


def has_return(records: np.ndarray) -> np.ndarray:
    """False where a driver wrote "no return": NaN, infinity or (0, 0, 0)."""
    x, y, z = map(np.abs, coordinates(records))
    with np.errstate(invalid="ignore"):
        largest = np.maximum(np.maximum(x, y), z)
        return (largest > 0) & (largest < np.inf)


def measured(points: np.ndarray) -> np.ndarray:
    """Every valid point, byte for byte and in order. May share memory with `points`."""
    records = as_records(points)
    valid = has_return(records)
    return records if valid.all() else take(records, np.flatnonzero(valid))


def raw_bytes(records: np.ndarray) -> np.ndarray:
    """A (N, bytes per point) uint8 view."""
    size = records.dtype.itemsize * (1 if records.dtype.names else records.shape[1])
    return records.reshape(-1).view(np.uint8).reshape(len(records), size)


def take(records: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), *records.shape[1:]), records.dtype)
    # "clip" writes straight to `out`, where the default mode goes through a buffer.
    np.take(raw_bytes(records), rows, axis=0, out=raw_bytes(taken), mode="clip")
    return taken


def with_generated(records: np.ndarray, xyz: np.ndarray, source_index: np.ndarray) -> np.ndarray:
    """`records`, then one copy of each source record moved to its column of `xyz` (3, M)."""
    merged = take(records, np.concatenate([np.arange(len(records)), source_index]))
    for column, values in zip(coordinates(merged[len(records) :]), xyz, strict=True):
        column[:] = values
    return merged
