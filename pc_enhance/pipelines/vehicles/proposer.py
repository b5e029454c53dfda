"""Finding what may be vehicles, with no detector. The check has the last word."""

import numpy as np
import torch
from torch import Tensor

from pc_enhance.pipelines.vehicles.clusters import Raised, above_ground, find_clusters
from pc_enhance.pipelines.vehicles.fitting import best_yaw, grown_boxes
from pc_enhance.pipelines.vehicles.frames import extent, sensor_in, turned
from pc_enhance.pipelines.vehicles.rays import spread_over

_FEWEST_RETURNS, _SAMPLE = 30, 192
#: Metres: the least and the most that a vehicle shows. A wall shows less width.
_TOP, _SPAN, _WIDTH = (0.9, 4.3), (1.2, 14.0), (0.8, 3.0)
#: A face longer than this is a vehicle's side.
_WIDEST_END = 2.6
#: Most tall things are trees and buildings, so a van, truck or bus must show more of itself.
_TALL_M, _TALL_WIDTH_M, _TALL_RETURNS = 2.1, 1.5, 200
#: A vehicle's body reaches down to here, and its returns lie this near its outline.
_HIGHEST_SILL_M, _OUTLINE_M = 0.8, 0.35
#: A vehicle narrows towards its roof. A container, a shed and the corner of a wall do not.
_LONGEST_ROOF = 0.9
#: What touches a hedge or another car at the first scale may stand alone at the second.
_SCALES = ((0.2, True), (0.15, False))


def propose(xyz: np.ndarray) -> np.ndarray:
    """Boxes (M, 7) in a cloud (3, N), both about the sensor."""
    points, found = above_ground(xyz), [np.empty((0, 7))]
    for scale in _SCALES:
        if not len(points.height):
            break
        rows, start = find_clusters(points, *scale)
        clustered = points.take(rows)
        if len(numbers := _of_a_likely_size(clustered, start)):
            boxes, is_likely = _fit(clustered, torch.from_numpy(start)[:, None], numbers)
            found.append(boxes[is_likely])
            is_left = np.ones(len(start) - 1, bool)
            is_left[numbers[is_likely]] = False
            points = clustered.take(np.flatnonzero(is_left.repeat(np.diff(start))))
    return np.concatenate(found)


def _fit(clustered: Raised, start: Tensor, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box for each of those clusters, and whether it may be a vehicle's."""
    places, valid = spread_over(start[numbers + 1] - start[numbers], _SAMPLE)
    xyz, height = map(torch.from_numpy, clustered.take((start[numbers] + places).numpy()))
    points = xyz.transpose(0, 1)
    ground = (points[:, 2] - height).where(valid, torch.nan).nanmedian(1).values

    yaw = best_yaw(points, valid)
    plan = turned(points, -yaw)[:, :2]
    low, high = extent(plan, valid[:, None])
    seen = high - low
    # With no side in view, the face that is seen is an end, and the length runs away from it.
    lengthwise = torch.where(seen.amax(1, keepdim=True) > _WIDEST_END, seen, (low + high).abs())
    is_across = lengthwise[:, 1] > lengthwise[:, 0]
    boxes = grown_boxes(points, valid, yaw + is_across * (torch.pi / 2), ground)
    holds_sensor = (sensor_in(boxes)[:, :2].abs() < boxes[:, 3:5] / 2).all(1)
    is_likely = _is_shaped_like_one(plan, height, valid) & (boxes[:, 4] < _WIDTH[1])
    return boxes.numpy(), (is_likely & ~holds_sensor).numpy()


def _of_a_likely_size(clustered: Raised, start: np.ndarray) -> np.ndarray:
    first, xy = start[:-1], clustered.xyz[:2]
    if not len(first):
        return first
    span = np.hypot(*(np.maximum.reduceat(xy, first, 1) - np.minimum.reduceat(xy, first, 1)))
    top = np.maximum.reduceat(clustered.height, first)
    is_sized = (span > _SPAN[0]) & (span < _SPAN[1]) & (top > _TOP[0]) & (top < _TOP[1])
    is_seen = np.diff(start) >= np.where(top > _TALL_M, _TALL_RETURNS, _FEWEST_RETURNS)
    return np.flatnonzero(is_sized & is_seen)


def _is_shaped_like_one(plan: Tensor, height: Tensor, valid: Tensor) -> Tensor:
    """Whether each cluster is a shell that follows its outline, under a smaller top."""
    bottom, top = extent(height, valid)
    body, roof = valid & (height < 0.6 * top[:, None]), valid & (height > 0.75 * top[:, None])
    low, high = extent(plan, valid[:, None])
    inset = torch.minimum(plan - low[:, :, None], high[:, :, None] - plan).amin(1)
    seen, roof_span = high - low, torch.sub(*extent(plan, roof[:, None])).norm(dim=1)
    return (
        (seen.amin(1) > torch.where(top > _TALL_M, _TALL_WIDTH_M, _WIDTH[0]))
        & (seen.amax(1) < 4.5 * top)
        & (roof_span < _LONGEST_ROOF * seen.norm(dim=1))
        & (bottom < _HIGHEST_SILL_M)
        & (body.sum(1) > 0.3 * valid.sum(1))
        & ((body & (inset < _OUTLINE_M)).sum(1) > 0.75 * body.sum(1))
    )
