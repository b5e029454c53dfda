"""Upright boxes (M, 7): the centre's x, y and z, then length, width, height and yaw."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.errors import CloudError

MAX_BOXES = 4096
NO_BOX = -1


class Boxes(NamedTuple):
    #: (M, 7): x y z length width height yaw, of the centre, in the sensor's frame.
    array: np.ndarray
    #: As the file spells them; "" where it gives none.
    classes: tuple[str, ...]
    #: KITTI's DontCare regions (K, 4): left, top, right and bottom, in pixels.
    dont_care: np.ndarray = np.empty((0, 4))


NO_BOXES = Boxes(np.empty((0, 7)), ())


def as_boxes(boxes: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(boxes, np.float64)
    except (TypeError, ValueError):
        raise CloudError("boxes must be numbers: x y z length width height yaw") from None
    if not array.size:
        return np.empty((0, 7))
    if array.ndim != 2 or array.shape[1] != 7:
        raise CloudError(f"boxes must be (M, 7): x y z length width height yaw, not {array.shape}")
    if len(array) > MAX_BOXES:
        raise CloudError(f"there are {len(array):,} boxes; the limit is {MAX_BOXES:,}")
    return array


def is_usable(boxes: np.ndarray) -> np.ndarray:
    return np.isfinite(boxes).all(1) & (boxes[:, 3:6] > 0).all(1)


def box_index(xyz: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For points (3, N): the first usable box that holds each, or NO_BOX."""
    index = np.full(xyz.shape[1], NO_BOX, np.int32)
    order = np.argsort(xyz[0])
    ordered = xyz[0, order].astype(np.float64)
    for number in np.flatnonzero(is_usable(boxes))[::-1]:
        centre, half, yaw = boxes[number, :3], boxes[number, 3:6] / 2, boxes[number, 6]
        reach = np.hypot(half[0], half[1])
        rows = order[slice(*np.searchsorted(ordered, [centre[0] - reach, centre[0] + reach]))]
        rows = rows[np.abs(xyz[1, rows] - centre[1]) <= reach]
        x, y, z = xyz[:, rows] - centre[:, None]
        cos, sin = np.cos(yaw), np.sin(yaw)
        local = np.abs([x * cos + y * sin, y * cos - x * sin, z])
        index[rows[(local <= half[:, None]).all(0)]] = number
    return index
