"""Box messages: Detection3DArray, Autoware's DetectedObjects and MarkerArray."""

import math
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from pc_enhance.cloud.boxes import MAX_BOXES
from pc_enhance.cloud.pose import Pose

TYPE_NAMES = (
    "vision_msgs/msg/Detection3DArray",
    "autoware_perception_msgs/msg/DetectedObjects",
    "visualization_msgs/msg/MarkerArray",
)
#: By ObjectClassification's label. Its UNKNOWN is a finding: a cluster that is none of the rest.
AUTOWARE_CLASSES = (
    "other",
    "car",
    "truck",
    "bus",
    "trailer",
    "motorcycle",
    "bicycle",
    "pedestrian",
)
#: A marker's `ns` is its class only if it is one of these: it is as often "boxes".
_KNOWN_CLASSES = {*AUTOWARE_CLASSES, "van", "tram", "person", "cyclist", "misc"}
#: Between two frames' z axes. Beyond it, an upright box in one is not upright in the other.
_MOST_TILT = math.radians(30)


class Boxes(NamedTuple):
    array: np.ndarray  # (M, 7)
    frames: list[str]
    #: As the message gives them; "" where it gives none.
    classes: list[str]
    #: The boxes' own ids if all have distinct whole numbers, and otherwise their positions.
    ids: np.ndarray
    #: Seconds; None if the message has no stamp.
    stamp: float | None
    #: Why the message was not read.
    refusal: str | None = None


class _Found(NamedTuple):
    header: Any
    row: tuple[float, ...]
    name: str
    id: str


def installed_types() -> dict[str, type]:
    found = {}
    for name in TYPE_NAMES:
        package, _, kind = name.split("/")
        with suppress(ImportError):
            found[name] = getattr(import_module(f"{package}.msg"), kind)
    return found


def read_boxes(message: Any) -> Boxes:
    """Of a MarkerArray, the cubes that it adds."""
    if hasattr(message, "markers"):
        items = [m for m in message.markers if m.type == m.CUBE and m.action == m.ADD]
        headers, read = [marker.header for marker in items or message.markers], _marker
    elif hasattr(message, "detections"):
        items, headers, read = message.detections, [message.header], _detection
    else:
        items, headers, read = message.objects, [message.header], _object
    refusal = None
    if len(items) > MAX_BOXES:
        items, refusal = [], f"there are {len(items):,} boxes; the limit is {MAX_BOXES:,}"
    found = [read(item, message) for item in items]
    own = [int(f.id) for f in found if f.id.isdecimal() and len(f.id) <= 10 and int(f.id) < 2**31]
    return Boxes(
        np.array([f.row for f in found], float).reshape(-1, 7),
        [frame_of(f.header) for f in found],
        [f.name for f in found],
        np.array(own if len(set(own)) == len(found) else range(len(found)), np.int32),
        max(map(seconds, headers), default=0.0) or None,
        refusal,
    )


def named(classes: Sequence[str], names: Sequence[str] | None) -> list[str]:
    """Numbered classes by their `names`. A number with no name is an unknown class."""
    by_number = {str(number): name for number, name in enumerate(names or ())}
    return [by_number.get(name, "" if name.isdecimal() else name) for name in classes]


def moved(array: np.ndarray, origin: Sequence[float]) -> np.ndarray:
    """Boxes of a frame whose pose is `origin`. They are NaN if that frame is too far from level."""
    position, axes = Pose.of(origin)
    axes = np.eye(3) if axes is None else axes
    if axes[2, 2] < math.cos(_MOST_TILT):
        return np.full_like(array, np.nan)
    with np.errstate(all="ignore"):
        ahead = axes[:, :2] @ [np.cos(array[:, 6]), np.sin(array[:, 6])]
        centres = array[:, :3] @ axes.T + position
    return np.column_stack([centres, array[:, 3:6], np.arctan2(ahead[1], ahead[0])])


def seconds(header: Any) -> float:
    return header.stamp.sec + 1e-9 * header.stamp.nanosec


def frame_of(header: Any) -> str:
    """TF refuses the leading slash that bags from ROS 1 have."""
    return header.frame_id.lstrip("/")


def _marker(item: Any, message: Any) -> _Found:
    name = item.text or (item.ns if item.ns.lower() in _KNOWN_CLASSES else "")
    return _Found(item.header, _row(item.pose, item.scale), name, str(item.id))


def _detection(item: Any, message: Any) -> _Found:
    best = max((r.hypothesis for r in item.results), key=lambda h: h.score, default=None)
    header = message.header if message.header.frame_id else item.header
    row = _row(item.bbox.center, item.bbox.size)
    return _Found(header, row, best.class_id if best else "", item.id)


def _object(item: Any, message: Any) -> _Found:
    """A polygon has no length or width, and so is skipped."""
    best = max(item.classification, key=lambda c: c.probability, default=None)
    name = dict(enumerate(AUTOWARE_CLASSES)).get(best.label, "other") if best else ""
    row = _row(item.kinematics.pose_with_covariance.pose, item.shape.dimensions)
    return _Found(message.header, row, name, "")


def _row(pose: Any, size: Any) -> tuple[float, ...]:
    p, q = pose.position, pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return p.x, p.y, p.z, size.x, size.y, size.z, yaw
