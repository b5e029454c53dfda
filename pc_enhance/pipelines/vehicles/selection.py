"""Which boxes are worth completing."""

import re
from collections.abc import Sequence

import numpy as np

from pc_enhance.cloud.boxes import is_usable

_VEHICLES = {"car", "van", "truck", "bus", "suv", "pickup", "lorry", "minivan", "schoolbus"}
_OTHERS = {"bicycle", "motorcycle", "trailer", "railed"}
#: Length, width and height, in metres.
SMALLEST, LARGEST = (2.0, 1.1, 0.9), (22.0, 3.8, 5.0)
_FARTHEST_M = 1000


def is_vehicle(name: str) -> bool:
    """For names such as Car, vehicle.bus.rigid and REGULAR_VEHICLE. A bare number may be one."""
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    is_named = "vehicle" in words or not _VEHICLES.isdisjoint(words)
    return not words or (is_named and _OTHERS.isdisjoint(words))


def lengthwise(boxes: np.ndarray) -> np.ndarray:
    """The same boxes, with the longer side as the length."""
    turned = boxes[:, [0, 1, 2, 4, 3, 5, 6]] + [0, 0, 0, 0, 0, 0, np.pi / 2]
    return np.where(boxes[:, 4:5] > boxes[:, 3:4], turned, boxes)


def select(
    boxes: np.ndarray, classes: Sequence[str] | None, most: int
) -> tuple[list[int], list[str | None]]:
    """For boxes about the sensor: those to try, nearest first, and why each other is skipped."""
    usable = is_usable(boxes) & (np.abs(boxes[:, :3]) < _FARTHEST_M).all(1)
    sized = np.all(boxes[:, 3:6] == boxes[:, 3:6].clip(SMALLEST, LARGEST), axis=1)
    chosen: list[int] = []
    skipped: list[str | None] = [None] * len(boxes)
    for number in np.argsort(np.hypot(boxes[:, 0], boxes[:, 1]), kind="stable").tolist():
        if not usable[number]:
            skipped[number] = "bad box"
        elif classes is not None and not is_vehicle(str(classes[number])):
            skipped[number] = "another class"
        elif not sized[number]:
            skipped[number] = "not a vehicle's size"
        elif len(chosen) == most:
            skipped[number] = "over max_objects"
        else:
            chosen.append(number)
    return chosen, skipped


def holds_centre(boxes: np.ndarray) -> np.ndarray:
    """(M, M): whether box i holds the centre of box j, from above."""
    x, y = (boxes[None, :, :2] - boxes[:, None, :2]).transpose(2, 0, 1)
    cos, sin = np.cos(boxes[:, 6:]), np.sin(boxes[:, 6:])
    along, across = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
    return (along < boxes[:, 3:4] / 2) & (across < boxes[:, 4:5] / 2)
