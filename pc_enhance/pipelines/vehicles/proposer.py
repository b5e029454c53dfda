"""Finding what may be vehicles, with no detector. The check has the last word."""

import numpy as np
import torch
from torch import Tensor

from pc_enhance.pipelines.vehicles.clusters import Clusters, find_clusters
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
#: When this many things end within this slope of each other, that is the sensor's top beam.
_AT_TOP_BEAM, _SAME_SLOPE = 3, 0.006


def propose(xyz: np.ndarray) -> np.ndarray:
    """Boxes (M, 7) in a cloud (3, N), both about the sensor."""
    clusters = find_clusters(xyz)
    numbers = _of_a_likely_size(clusters)
    if not len(numbers):
        return np.empty((0, 7))
    start = torch.from_numpy(clusters.start)[:, None]
    places, valid = spread_over(start[numbers + 1] - start[numbers], _SAMPLE)
    rows = (start[numbers] + places).numpy()
    points = torch.from_numpy(clusters.xyz[:, rows]).transpose(0, 1)
    height = torch.from_numpy(clusters.height[rows])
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
    return boxes[is_likely & ~holds_sensor].double().numpy()


def _of_a_likely_size(clusters: Clusters) -> np.ndarray:
    first, returns = clusters.start[:-1], np.diff(clusters.start)
    if not len(first):
        return first
    xy = clusters.xyz[:2]
    span = np.hypot(*(np.maximum.reduceat(xy, first, 1) - np.minimum.reduceat(xy, first, 1)))
    top = np.maximum.reduceat(clusters.height, first)
    is_sized = (span > _SPAN[0]) & (span < _SPAN[1]) & (top > _TOP[0]) & (top < _TOP[1])

    # What rises out of the sensor's view may be a building's corner.
    slope = np.maximum.reduceat(clusters.xyz[2] / np.sqrt((xy * xy).sum(0) + 1e-6), first)
    is_cut = (slope > 0) & (slope > slope.max() - _SAME_SLOPE)
    is_cut &= is_cut.sum() >= _AT_TOP_BEAM
    is_seen = returns >= np.where(top > _TALL_M, _TALL_RETURNS, _FEWEST_RETURNS)
    return np.flatnonzero(is_sized & is_seen & ~is_cut)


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
