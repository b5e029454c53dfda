"""KITTI's labels as boxes in the LiDAR's frame."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pc_enhance.cloud.boxes import Boxes, as_boxes
from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.io.cells import is_number, numbers_in
from pc_enhance.io.kitti.calibration import Calibration
from pc_enhance.io.table import Table

#: The words of an object label, without a detector's score. Tracking puts two more in front.
_WORDS = 15


def class_column(table: Table) -> int | None:
    """0 for object labels, 2 for tracking labels, and None for any other table."""
    words = table.first
    fits = (at for at in (0, 2) if len(words) - at in (_WORDS, _WORDS + 1))
    return next((at for at in fits if not is_number(words[at])), None)


def labels_by_frame(table: Table, calibration: Calibration) -> dict[int, Boxes]:
    """Object labels are all in frame 0."""
    at = class_column(table) or 0
    frames = defaultdict(list)
    for number, words in table.rows():
        if len(words) < at + _WORDS:
            raise CloudError(f"line {number} has {len(words)} values, and a label {at + _WORDS}")
        frame = int(numbers_in(number, words[:1])[0]) if at else 0
        frames[frame].append((words[at], numbers_in(number, words[at + 1 : at + _WORDS])))
    return {frame: _boxes(labels, calibration) for frame, labels in frames.items()}


def _boxes(labels: Sequence[tuple[str, np.ndarray]], calibration: Calibration) -> Boxes:
    values = np.array([row for _, row in labels])
    ignored = np.array([name == "DontCare" for name, _ in labels])
    height, width, length, x, y, z, turn = values[~ignored, 7:].T
    to_lidar = np.linalg.inv(calibration.lidar_to_camera)
    # A label gives the middle of the box's floor, and the camera's y points down.
    centre = np.c_[x, y - height / 2, z] @ to_lidar[:3, :3].T + to_lidar[:3, 3]
    ahead = np.c_[np.cos(turn), 0 * turn, -np.sin(turn)] @ to_lidar[:3, :3].T
    array = np.c_[centre, length, width, height, np.arctan2(ahead[:, 1], ahead[:, 0])]
    classes = tuple(name for name, _ in labels if name != "DontCare")
    return Boxes(as_boxes(array), classes, values[ignored, 3:7])


def read_tracklets(path: Path) -> dict[int, Boxes]:
    """A raw recording's tracklet_labels.xml, whose poses are of the floor, in the LiDAR's frame."""
    rows, classes = defaultdict(list), defaultdict(list)
    with blaming(path), parsing("tracklet file"):
        for tracklet in ElementTree.parse(path).iterfind("tracklets/item"):
            length, width, height, first = _floats(tracklet, "l", "w", "h", "first_frame")
            for frame, pose in enumerate(tracklet.iterfind("poses/item"), int(first)):
                x, y, z, yaw = _floats(pose, "tx", "ty", "tz", "rz")
                rows[frame].append((x, y, z + height / 2, length, width, height, yaw))
                classes[frame].append(tracklet.findtext("objectType", ""))
        return {frame: Boxes(as_boxes(rows[frame]), tuple(classes[frame])) for frame in rows}


def _floats(element: ElementTree.Element, *names: str) -> list[float]:
    return [float(element.findtext(name, "")) for name in names]
