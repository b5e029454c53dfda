"""Box messages: vision_msgs' Detection3DArray where it is installed, and MarkerArray otherwise."""

import math
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from pc_enhance.cloud.boxes import MAX_BOXES, is_usable

_TYPES = (("vision_msgs.msg", "Detection3DArray"), ("visualization_msgs.msg", "MarkerArray"))


class Boxes(NamedTuple):
    array: np.ndarray  # (M, 7)
    frames: list[str]
    #: Seconds; None if the message has no stamp.
    stamp: float | None

    def usable_in(self, frame: str) -> np.ndarray:
        """A mask. A box that names no frame is taken to be in the cloud's."""
        here = np.array([own.lstrip("/") in ("", frame.lstrip("/")) for own in self.frames], bool)
        usable = is_usable(self.array) & here
        return usable & (usable.cumsum() <= MAX_BOXES)


def box_message_type() -> type | None:
    for module, name in _TYPES:
        try:
            return getattr(import_module(module), name)
        except ImportError:
            continue
    return None


def read_boxes(message: Any) -> Boxes:
    """Of a MarkerArray, the cubes that it adds."""
    if hasattr(message, "detections"):
        found = [(message.header, d.bbox.center, d.bbox.size) for d in message.detections]
        headers = [message.header]
    else:
        cubes = [m for m in message.markers if m.type == m.CUBE and m.action == m.ADD]
        found = [(cube.header, cube.pose, cube.scale) for cube in cubes]
        headers = [marker.header for marker in cubes or message.markers]
    rows = [(*_xyz(pose.position), *_xyz(size), _yaw(pose.orientation)) for _, pose, size in found]
    stamp = max(map(seconds, headers), default=0.0)
    frames = [header.frame_id for header, _, _ in found]
    return Boxes(np.array(rows, float).reshape(-1, 7), frames, stamp or None)


def seconds(header: Any) -> float:
    return header.stamp.sec + 1e-9 * header.stamp.nanosec


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _yaw(q: Any) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
