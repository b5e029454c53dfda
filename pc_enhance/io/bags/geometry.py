"""Transforms and boxes as messages."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pc_enhance.cloud.boxes import Boxes
from pc_enhance.io.bags.types import blank, build

_BOX_COLOUR = (0.2, 0.6, 1.0, 0.2)


def transform_message(header: Any, child: str, pose: np.ndarray) -> Any:
    """A TFMessage that puts `child` at `pose` (4, 4) in the header's frame."""
    translation = build("geometry_msgs/Vector3", *pose[:3, 3])
    rotation = build("geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())
    transform = build("geometry_msgs/Transform", translation, rotation)
    stamped = build("geometry_msgs/TransformStamped", header, child, transform)
    return build("tf2_msgs/TFMessage", [stamped])


def boxes_message(header: Any, boxes: Boxes) -> Any:
    """A MarkerArray that first clears the last frame's, so that an empty frame has a stamp too."""
    clear = blank("visualization_msgs/Marker")
    clear.header, clear.action, clear.ns = header, clear.DELETEALL, "clear"
    markers = [clear]
    for number, (box, name) in enumerate(zip(boxes.array, boxes.classes, strict=True)):
        cube = blank("visualization_msgs/Marker")
        cube.header, cube.type, cube.action = header, cube.CUBE, cube.ADD
        cube.id, cube.ns, cube.text = number, name, name
        cube.pose.position = build("geometry_msgs/Point", *box[:3])
        cube.pose.orientation.z, cube.pose.orientation.w = np.sin(box[6] / 2), np.cos(box[6] / 2)
        cube.scale = build("geometry_msgs/Vector3", *box[3:6])
        cube.color = build("std_msgs/ColorRGBA", *_BOX_COLOUR)
        markers.append(cube)
    return build("visualization_msgs/MarkerArray", markers)
