"""KITTI's calibration files, in each benchmark's spelling."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming
from pc_enhance.io.cells import read_lines


class Calibration(NamedTuple):
    #: (4, 4), into the rectified camera frame that labels and odometry poses use.
    lidar_to_camera: np.ndarray
    #: (3, 4), from that frame to the pixels of the left colour camera.
    projection: np.ndarray
    #: (4, 4), or None in the odometry benchmark.
    imu_to_lidar: np.ndarray | None

    def project(self, xyz: np.ndarray) -> np.ndarray:
        """LiDAR points (N, 3) as rows of pixel column, pixel row and depth, negative if behind."""
        matrix = self.projection @ self.lidar_to_camera
        scaled = xyz @ matrix[:, :3].T + matrix[:, 3]
        return np.c_[scaled[:, :2] / scaled[:, 2:], scaled[:, 2]]


def homogeneous(values: np.ndarray) -> np.ndarray:
    """The 9 values of a rotation, or the 12 of a pose, as (4, 4)."""
    matrix = np.eye(4)
    matrix[:3, : values.size // 3] = values.reshape(3, -1)
    return matrix


def read_calibration(path: Path) -> Calibration:
    """Of the object, tracking or odometry benchmark."""
    with blaming(path):
        entries = _entries(path)
        lidar = homogeneous(_entry(entries, 12, "Tr_velo_to_cam", "Tr_velo_cam", "Tr"))
        if "Tr" not in entries:
            lidar = homogeneous(_entry(entries, 9, "R0_rect", "R_rect")) @ lidar
        imu_names = entries.keys() & {"Tr_imu_to_velo", "Tr_imu_velo"}
        imu = homogeneous(_entry(entries, 12, *imu_names)) if imu_names else None
        return Calibration(lidar, _entry(entries, 12, "P2").reshape(3, 4), imu)


def read_rigid_transform(path: Path) -> np.ndarray:
    """Of a raw recording's calib_*_to_*.txt."""
    with blaming(path):
        entries = _entries(path)
        return homogeneous(np.c_[_entry(entries, 9, "R").reshape(3, 3), _entry(entries, 3, "T")])


def _entries(path: Path) -> dict[str, np.ndarray]:
    entries = {}
    for name, *values in filter(None, map(str.split, read_lines(path))):
        with suppress(ValueError):  # calib_time is a date
            entries[name.rstrip(":")] = np.array(values, float)
    return entries


def _entry(entries: dict[str, np.ndarray], size: int, *names: str) -> np.ndarray:
    for name in names:
        if name in entries and entries[name].size == size and np.isfinite(entries[name]).all():
            return entries[name]
    raise CloudError(f"is not KITTI calibration: it has no {names[0]} with {size} numbers")
