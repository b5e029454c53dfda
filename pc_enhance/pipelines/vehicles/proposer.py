"""Finding what may be vehicles, with no detector. The check has the last word."""

import numpy as np
import torch

from pc_enhance.pipelines.vehicles.clusters import Clusters, find_clusters
from pc_enhance.pipelines.vehicles.fitting import best_yaw, grown_boxes
from pc_enhance.pipelines.vehicles.frames import extent, sensor_in, turned
from pc_enhance.pipelines.vehicles.rays import spread_over

_FEWEST_RETURNS, _SAMPLE = 25, 192
#: Metres: the least and the most that a vehicle shows.
_TOP, _WIDTH, _LONGEST = (0.9, 4.3), (1.1, 3.0), 14.0
#: A face longer than this is a vehicle's side.
_WIDEST_END = 2.6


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
    floors = points[:, 2] - torch.from_numpy(clusters.height[rows])
    ground = floors.where(valid, torch.nan).nanmedian(1).values

    yaw = best_yaw(points, valid)
    low, high = extent(turned(points, -yaw)[:, :2], valid[:, None])
    seen = high - low
    # With no side in view, the face that is seen is an end, and the length runs away from it.
    lengthwise = torch.where(seen.amax(1, keepdim=True) > _WIDEST_END, seen, (low + high).abs())
    is_across = lengthwise[:, 1] > lengthwise[:, 0]
    boxes = grown_boxes(points, valid, yaw + is_across * (torch.pi / 2), ground)
    holds_sensor = (sensor_in(boxes)[:, :2].abs() < boxes[:, 3:5] / 2).all(1)
    return boxes[(boxes[:, 4] < _WIDTH[1]) & ~holds_sensor].double().numpy()


def _of_a_likely_size(clusters: Clusters) -> np.ndarray:
    first = clusters.start[:-1]
    if not len(first):
        return first
    xy = clusters.xyz[:2]
    span = np.hypot(*(np.maximum.reduceat(xy, first, 1) - np.minimum.reduceat(xy, first, 1)))
    top = np.maximum.reduceat(clusters.height, first)
    is_sized = (span > _WIDTH[0]) & (span < _LONGEST) & (top > _TOP[0]) & (top < _TOP[1])
    return np.flatnonzero(is_sized & (np.diff(clusters.start) >= _FEWEST_RETURNS))
