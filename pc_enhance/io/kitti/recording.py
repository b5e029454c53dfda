"""A sequence of point files as the messages of a bag, with what KITTI records beside them."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pc_enhance.cloud.records import AXES
from pc_enhance.io.bags.clouds import cloud_message
from pc_enhance.io.bags.geometry import boxes_message, transform_message
from pc_enhance.io.bags.model import CLOUD_TYPE, TF_TYPE, Message, Topic
from pc_enhance.io.bags.types import LATCHED, header, serialize
from pc_enhance.io.blame import blaming
from pc_enhance.io.boxes import BoxFiles
from pc_enhance.io.fields import FLOAT32_REACH, columns_of, record
from pc_enhance.io.files import is_text, read_points
from pc_enhance.io.kitti.drives import Drive
from pc_enhance.io.kitti.poses import lidar_in_vehicle, vehicle_in_map

MAP, VEHICLE, LIDAR = "map", "base_link", "velodyne"
POINTS, BOXES = "/points", "/boxes"


class DriveRecording:
    storage = "sqlite3"

    def __init__(self, drive: Drive, columns: int | None = None) -> None:
        self.path = drive.scans[0].parent
        self._drive, self._columns = drive, columns
        self._stamps, self._poses = drive.stamps_ns(), vehicle_in_map(drive)
        self._labels = BoxFiles(drive.labels) if drive.labels else None
        count = len(drive.scans)
        topics = [
            Topic("/tf_static", TF_TYPE, 1, qos=LATCHED),
            Topic("/tf", TF_TYPE, count * (self._poses is not None)),
            Topic(BOXES, "visualization_msgs/msg/MarkerArray", count * bool(self._labels)),
            Topic(POINTS, CLOUD_TYPE, count),
        ]
        self.topics = {topic.name: topic for topic in topics if topic.size}

    def messages(self, topics: Collection[str] | None = None) -> Iterator[Message]:
        for index, stamp_ns in enumerate(self._stamps):
            for name, message in self._frame(index):
                if topics is None or name in topics:
                    yield Message(name, stamp_ns, serialize(message))

    def _frame(self, index: int) -> Iterator[tuple[str, Any]]:
        """The cloud comes last, so that whoever gets it has the rest."""
        scan, stamp = self._drive.scans[index], self._stamps[index]
        if not index:
            mount = lidar_in_vehicle(self._drive)
            yield "/tf_static", transform_message(header(stamp, VEHICLE), LIDAR, mount)
        if self._poses is not None:
            yield "/tf", transform_message(header(stamp, MAP), VEHICLE, self._poses[index])
        if self._labels:
            yield BOXES, boxes_message(header(stamp, LIDAR), self._labels.of(scan))
        points = self._points(scan)
        with blaming(scan):
            cloud = cloud_message(points, header(stamp, LIDAR))
        yield POINTS, cloud

    def _points(self, scan: Path) -> np.ndarray:
        """Text has no type of its own, and RViz and PCL read only float32 coordinates."""
        points = read_points(scan, self._columns)
        if not is_text(scan):
            return points
        columns = columns_of(points)
        if any((np.abs(columns[axis]) > FLOAT32_REACH).any() for axis in AXES):
            return points
        narrowed = columns.keys() & {*AXES, "intensity"}
        return record(
            {
                name: column.astype("f4") if name in narrowed and column.dtype == float else column
                for name, column in columns.items()
            }
        )
