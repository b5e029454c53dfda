"""The clouds that are timed: simulated ones of any size, and files."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields

from pc_enhance.cloud.records import measured
from pc_enhance.io.boxes import BoxFiles
from pc_enhance.io.depth import read_depth, unproject
from pc_enhance.io.files import point_files, read_points
from pc_enhance.io.sources import open_source
from pc_enhance.simulation.room import room_scan
from pc_enhance.simulation.sensors import Lidar
from pc_enhance.timing.case import Sample

#: A few scans of a recording show its times, and a drive's thousands would take hours.
_MOST_CLOUDS = 10


def room(beams: int, columns: int) -> Sample:
    return Sample([_bare(room_scan(beams, columns))])


def ball(count: int, seed: int = 0) -> np.ndarray:
    xyz = np.random.default_rng(seed).normal(size=(count, 3))
    return (xyz / np.linalg.norm(xyz, axis=1, keepdims=True)).astype(np.float32)


def sphere(count: int) -> Sample:
    return Sample([ball(count)])


@cache
def yard(beams: int, columns: int, cars: int) -> Sample:
    """Parked cars, seen over the angles of an HDL-64E."""
    from pc_enhance.simulation.parking import car_boxes, in_a_spiral, scan_cars

    places = in_a_spiral(cars)
    scan = scan_cars(Lidar(np.linspace(2, -24.33, beams), columns), places)
    return Sample([_bare(scan)], [car_boxes(places)])


def depth_frame(file: Path | None = None, organized: bool = True) -> Sample:
    """With no file, 640 x 480 pixels of a wavy wall."""
    if file:
        xyz = read_depth(file)
    else:
        row, column = np.indices((480, 640))
        depth = 2 + 0.3 * np.sin(row / 60) * np.cos(column / 80)
        xyz = unproject(np.random.default_rng(0).normal(depth, 0.002), 525, 525, 320, 240)
    cloud = np.zeros(xyz.shape[:2], [(name, "<f4") for name in ("x", "y", "z", "rgb")])
    cloud["x"], cloud["y"], cloud["z"] = xyz.transpose(2, 0, 1)
    return Sample([cloud if organized else measured(cloud)])


def recording(path: Path, topic: str | None = None, columns: int | None = None) -> Sample:
    with open_source(path, topic, columns) as source:
        return Sample([frame.read() for frame in source.spread(_MOST_CLOUDS)])


def labelled(split: Path) -> Sample:
    """KITTI's object scans, with the boxes of their vehicles."""
    paths = point_files(split / "velodyne")[:_MOST_CLOUDS]
    found = map(BoxFiles(split / "label_2").of, paths)
    boxes = [b.array[np.isin(b.classes, ("Car", "Van", "Truck"))] for b in found]
    return Sample(list(map(read_points, paths)), boxes)


def _bare(scan: np.ndarray) -> np.ndarray:
    """The fields that every format holds. With no ring, beams must be found from geometry."""
    return repack_fields(scan[["x", "y", "z", "intensity"]])
