"""Where the vehicle was at each scan: from OXTS readings, or the odometry benchmark's poses."""

from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.io.kitti.calibration import homogeneous, read_calibration, read_rigid_transform
from pc_enhance.io.kitti.drives import Drive, read_dates

_EARTH_RADIUS = 6_378_137.0


def lidar_in_vehicle(drive: Drive) -> np.ndarray:
    """(4, 4). The vehicle's frame is the IMU's where that is known, and otherwise the LiDAR's."""
    if not drive.calibration:
        return np.eye(4)
    if drive.calibration.name == "calib_imu_to_velo.txt":
        return np.linalg.inv(read_rigid_transform(drive.calibration))
    imu_to_lidar = read_calibration(drive.calibration).imu_to_lidar
    return np.eye(4) if imu_to_lidar is None else np.linalg.inv(imu_to_lidar)


def vehicle_in_map(drive: Drive) -> np.ndarray | None:
    """(scans, 4, 4), with the origin at the start and z up."""
    if drive.oxts:
        return _from_readings(_readings(drive, drive.oxts))
    if drive.poses and drive.calibration:
        to_camera = read_calibration(drive.calibration).lidar_to_camera
        cameras = np.array([homogeneous(row) for row in _rows(drive.poses, 12, drive.numbers)])
        return np.linalg.inv(to_camera) @ cameras @ to_camera
    return None


def _readings(drive: Drive, oxts: Path) -> np.ndarray:
    """At each scan: latitude, longitude, altitude, roll, pitch and yaw."""
    if oxts.is_file():
        return _rows(oxts, 6, drive.numbers)
    files = sorted(oxts.glob("[0-9]*.txt"))
    times = oxts.with_name("timestamps.txt")
    if len(files) < 2 or not (drive.times and times.exists()):
        return np.array([_rows(oxts / f"{scan.stem}.txt", 6, [0])[0] for scan in drive.scans])
    # The IMU has its own clock ticks, and before syncing ten times as many.
    stamps, order = np.unique(read_dates(times, [int(f.stem) for f in files]), return_index=True)
    readings = np.array([_rows(files[index], 6, [0])[0] for index in order])
    readings[:, 3:] = np.unwrap(readings[:, 3:], axis=0)
    line = make_interp_spline(stamps - stamps[0], readings, k=1)
    return line(np.array(drive.stamps_ns()) - stamps[0])


def _rows(path: Path, width: int, numbers: list[int]) -> np.ndarray:
    with blaming(path), parsing("table of poses"):
        table = np.loadtxt(path, usecols=range(width), ndmin=2, encoding="utf-8-sig")
        if max(numbers) >= len(table) or not np.isfinite(table).all():
            raise CloudError(f"does not hold a finite pose for each scan up to {max(numbers)}")
        return table[numbers]


def _from_readings(readings: np.ndarray) -> np.ndarray:
    """East, north and up, in the Mercator projection that KITTI's development kit uses."""
    latitude, longitude = np.radians(readings[:, :2].T)
    radius = _EARTH_RADIUS * np.cos(latitude[0])
    north = radius * np.log(np.tan(np.pi / 4 + latitude / 2))
    position = np.c_[radius * longitude, north, readings[:, 2]]
    poses = np.tile(np.eye(4), (len(readings), 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("xyz", readings[:, 3:]).as_matrix()
    poses[:, :3, 3] = position - position[0]
    return poses
