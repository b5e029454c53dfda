"""Where new points can be wanted, seen along a spinning sensor's axis, to save the model's time."""

import itertools
import math

import numpy as np
from torch import Tensor

from pc_enhance.cloud.boxes import is_usable
from pc_enhance.cloud.pose import Pose
from pc_enhance.config import RegionConfig

_SECTORS = 720
_WIDTH = math.tau / _SECTORS
_AZIMUTH = (np.arange(_SECTORS) + 0.5) * _WIDTH - math.pi
_DIRECTIONS = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH)])


def wanted_ranges(region: RegionConfig, boxes: np.ndarray | None, pose: Pose) -> np.ndarray:
    """(2, sectors): by azimuth, the least and most range at which a new point can be wanted.

    `boxes` are about the sensor, along the cloud's axes.
    """
    spans = [np.repeat([[region.min_range], [region.max_range]], _SECTORS, 1)]
    if region.crop_box:
        spans.append(_through_crop_box(region, pose))
    if boxes is not None:
        spans.append(_through_boxes(boxes[is_usable(boxes)], pose))
    nearest, farthest = np.stack(spans, 1)
    return np.array([nearest.max(0), farthest.min(0)], np.float32)


def may_cross(ranges: Tensor, azimuth: Tensor, near: Tensor, far: Tensor) -> Tensor:
    """Whether a ray's stretch from `near` to `far` meets `wanted_ranges`."""
    sector = ((azimuth + math.pi) / _WIDTH).long().clamp(0, _SECTORS - 1)
    nearest, farthest = (part.index_select(0, sector) for part in ranges)
    return (near <= farthest) & (far >= nearest)


def _through_crop_box(region: RegionConfig, pose: Pose) -> np.ndarray:
    sides = (np.array(region.crop_box).reshape(2, 3) - pose.position).T
    sides = sides.clip(-region.max_range, region.max_range)
    corners = pose.to_sensor_axes(np.array(list(itertools.product(*sides))).T)[:2]
    # Wider by as much as a sector's edge strays from its middle.
    margin = np.hypot(*corners).max() * _WIDTH / 2
    bounds = np.array([corners.min(1) - margin, corners.max(1) + margin])
    crossings = bounds[..., None] / _DIRECTIONS
    near, far = crossings.min(0).max(0), crossings.max(0).min(0)
    return np.where(near <= far, np.array([near, far]), np.array([[np.inf], [0]]))


def _through_boxes(boxes: np.ndarray, pose: Pose) -> np.ndarray:
    x, y, _ = pose.to_sensor_axes(boxes[:, :3].T)[..., None]
    length, width, height = boxes[:, 3:6].T[..., None]
    lean = 0 if pose.axes is None else np.hypot(*pose.axes[:2, 2])
    radius, distance = (np.hypot(length, width) + lean * height) / 2, np.hypot(x, y)
    cos, sin = _DIRECTIONS
    along, across = x * cos + y * sin, y * cos - x * sin
    crosses = (np.abs(across) <= radius + distance * _WIDTH) & (along > -radius)
    nearest = np.where(crosses, distance - radius, np.inf).min(0, initial=np.inf)
    return np.array([nearest, np.where(crosses, distance + radius, 0).max(0, initial=0)])
