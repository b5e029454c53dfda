"""Leaving out beams, so that a dense LiDAR stands in for a sparse one."""

import numpy as np

from pc_enhance.cloud.records import coordinates, laser_numbers, measured, ring, take

#: KITTI's own count. From here on, scans are left whole.
WHOLE = 64


def thin_to(points: np.ndarray, beams: int) -> np.ndarray | None:
    """The valid points of about `beams` beams, counted from the top. None if there are no beams."""
    records = measured(points)
    beam = _from_kitti_order(records) if ring(records) is None else _from_rings(records)
    if beam is not None:
        total = int(beam.max()) + 1
    else:
        # Only here, because this loads torch.
        from pc_enhance.pipelines.sensor_cloud import SensorCloud

        if not (scan := SensorCloud.of(points).scan()):
            return None
        beam, total = scan.lines.beam.numpy(), int(scan.lines.total)
    if (step := round(total / beams)) <= 1:
        return records
    return take(records, np.flatnonzero((beam % step == 0) & (beam < total)))


def _from_kitti_order(records: np.ndarray) -> np.ndarray | None:
    """KITTI stores one beam after another, from the top, each turning left from straight ahead."""
    x, y, _ = coordinates(records)
    turn = np.diff(np.arctan2(-y, -x), prepend=-np.pi)
    beam = np.cumsum(turn < -np.pi)
    return beam if len(beam) and beam[-1] == WHOLE - 1 and np.mean(turn > 0) > 0.9 else None


def _from_rings(records: np.ndarray) -> np.ndarray | None:
    """Drivers number their lasers in any order, so these are ranked by elevation."""
    if (rings := laser_numbers(records)) is None:
        return None
    x, y, z = coordinates(records)
    counts = np.bincount(rings)
    with np.errstate(invalid="ignore"):  # A ring with no returns goes last.
        elevation = np.bincount(rings, np.arctan2(z, np.hypot(x, y))) / counts
    return np.argsort(np.argsort(-elevation))[rings]
