"""Looking for beams about a cloud's pose, in less time than a full search takes."""

import numpy as np
import torch
from pykdtree.kdtree import KDTree

from pc_enhance.pipelines.beams.polar import Polar, to_polar
from pc_enhance.pipelines.beams.recovery import PROMISING, attempts, best_of
from pc_enhance.pipelines.cells import spread_rows
from pc_enhance.pipelines.neighbours import PART
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud

_PROBES = 256


def lies_level(cloud: SensorCloud) -> bool:
    """Whether a quick look about the given pose shows a sign of beams."""
    if len(cloud.records) <= PART:
        return _has_level_neighbours(cloud.returns().points)
    return next(attempts(_wedges(cloud))).sharpness > PROMISING


def part_sharpness(cloud: SensorCloud) -> float | None:
    """The best of a full search in a part of a large cloud. None for a small one."""
    if len(cloud.records) <= 2 * PART:
        return None
    tries = attempts(_wedges(cloud))
    return best_of(next(tries), tries).sharpness


def _wedges(cloud: SensorCloud) -> Polar:
    """A part in which each beam keeps its density, without which close beams would be joined."""
    xyz = torch.from_numpy(cloud.pose.to_sensor_axes(cloud.values[:3]))
    degree = torch.atan2(xyz[1], xyz[0]).rad2deg_().add_(180).int()
    part = xyz[:, (degree % max(1, len(cloud.records) // PART) == 0).nonzero()[:, 0]]
    return to_polar(part if part.shape[1] >= 4 * _PROBES else xyz[:, :PART])


def _has_level_neighbours(points: Polar) -> bool:
    """Whether, seen from the sensor, points lie beside each other more often than by chance."""
    bearings = torch.stack([points.azimuth, points.slope.atan()], 1)[points.usable].numpy()
    if len(bearings) < FEWEST_POINTS:
        return False
    probes = bearings[spread_rows(len(bearings), _PROBES).numpy()]
    offsets = bearings[KDTree(bearings).query(probes, 9)[1][:, 1:]] - probes[:, None]
    sideways, rise = np.abs(offsets).T
    # By chance, a ninth of the first two pairs and a fifth of the eights would pass.
    roughly, exactly = (rise <= 0.58 * sideways)[:2].all(0), (rise <= 0.05 * sideways).any(0)
    return bool(roughly.mean() > 0.3 or exactly.mean() > 0.45)
