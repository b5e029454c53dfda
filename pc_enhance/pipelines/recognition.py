"""Telling what kind of sensor a cloud came from, and when no model suits it."""

import numpy as np
import torch
from pykdtree.kdtree import KDTree

from pc_enhance.cloud.records import ring
from pc_enhance.pipelines.beams.lines import MAX_BEAMS
from pc_enhance.pipelines.beams.polar import FARTHEST_M, Polar, to_polar
from pc_enhance.pipelines.beams.recovery import attempts, recover_beams
from pc_enhance.pipelines.cells import spread_rows
from pc_enhance.pipelines.neighbours import PART
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud

_PROBES = 512
#: The share of points on level lines that marks a spinning sensor; and the share asked of a
#: cloud that may be a thin object, a Livox's or a camera's: a small, forward or coloured one.
_LINED, _CLEARLY_LINED = 0.15, 0.45
SMALL = 4096
#: The sharpness of a first attempt at beams that are there: about 0.4 by chance.
_PROMISING = 0.6
#: A flat cloud of fewer points, seen edge-on, is a radar's.
_RADAR = 512


def is_from_camera(cloud: SensorCloud) -> bool:
    """Whether its size and colour, or its lying around z as in an optical frame, say so."""
    if cloud.grid and min(cloud.grid) > MAX_BEAMS:
        return True
    if ring(cloud.records) is not None:
        return False
    if len(cloud.records) > 8 * PART and _has_colour(cloud) and _is_forward(cloud):
        return True
    x, y, z = _probes(cloud)
    flat = np.hypot(x, y)
    # A scan far up in a world frame lies around z too, but not across the axis in a wide cone.
    wide = (flat > 0.1 * z).any() and x.min() < 0 < x.max()
    return bool(wide and (z > 0.7 * flat).all())


def lies_level(cloud: SensorCloud) -> bool:
    """Whether a quick look about the given pose shows a sign of beams."""
    if len(cloud.records) <= PART:
        return _has_level_neighbours(cloud.returns().points)
    return next(attempts(_wedges(cloud))).sharpness > _PROMISING


def part_has_beams(cloud: SensorCloud) -> bool:
    """False if a full search of a large cloud's part finds none."""
    return len(cloud.records) <= 2 * PART or recover_beams(_wedges(cloud)) is not None


def _wedges(cloud: SensorCloud) -> Polar:
    """A part in which each beam keeps its density, without which close beams would be joined."""
    xyz = torch.from_numpy(cloud.pose.to_sensor_axes(cloud.values[:3]))
    degree = torch.atan2(xyz[1], xyz[0]).rad2deg_().add_(180).int()
    part = xyz[:, (degree % max(1, len(cloud.records) // PART) == 0).nonzero()[:, 0]]
    return to_polar(part if part.shape[1] >= 2 * _PROBES else xyz[:, :PART])


def _has_level_neighbours(points: Polar) -> bool:
    """Whether, seen from the sensor, points lie beside each other more often than by chance."""
    bearings = torch.stack([points.azimuth, points.slope.atan()], 1)[points.usable].numpy()
    if len(bearings) < FEWEST_POINTS:
        return False
    probes = bearings[spread_rows(len(bearings), _PROBES // 2).numpy()]
    offsets = bearings[KDTree(bearings).query(probes, 9)[1][:, 1:]] - probes[:, None]
    sideways, rise = np.abs(offsets).T
    # By chance, a ninth of the first two pairs and a fifth of the eights would pass.
    roughly, exactly = (rise <= 0.58 * sideways)[:2].all(0), (rise <= 0.05 * sideways).any(0)
    return bool(roughly.mean() > 0.3 or exactly.mean() > 0.45)


def why_degenerate(cloud: SensorCloud) -> str | None:
    if len(cloud.records) < FEWEST_POINTS:
        return f"too few points to show a surface: fewer than {FEWEST_POINTS}"
    if np.median(np.abs(cloud.probes).max(0)) >= 1e9:
        return "most points are 1e9 or more from the sensor: convert them to metres"
    extents, _ = _principal_axes(cloud)
    if extents[1] <= 1e-6 * extents[2]:
        return "no beams and no surface: the points lie in one place or on one line"
    return None


def why_not_a_surface(cloud: SensorCloud) -> str | None:
    """Why `surface` should leave a cloud in which no beams were found."""
    extents, axes = _principal_axes(cloud)
    is_flat = extents[0] < 1e-4 * extents[2]
    is_edge_on = is_flat and abs(cloud.values[:3, 0] @ axes[:, 0]) < 1e-3 * extents[2]
    is_radar = is_edge_on and len(cloud.records) < _RADAR
    if is_radar or (is_flat and _on_lines(cloud.neighbours.around(_PROBES, 32)) > 0.5):
        return "no beams and no surface: the points lie in one plane, as a 2D scanner's or radar's"
    if has_scan_lines(cloud):
        return f"{why_no_beams(cloud)}; model=surface densifies it without beams"
    return None


def has_scan_lines(cloud: SensorCloud) -> bool:
    rings = ring(cloud.records)
    if rings is not None and rings.min() < rings.max():
        return True
    around = cloud.neighbours.around(_PROBES, 16).astype(float)
    if len(cloud.records) < SMALL or _is_forward(cloud) or _has_colour(cloud):
        return _on_lines(around[:, :8]) > _CLEARLY_LINED
    return _on_lines(around[:, :8]) > _LINED or _in_level_rows(around) > _LINED


def why_no_beams(cloud: SensorCloud) -> str:
    if np.median(np.abs(cloud.probes[:2]).max(0)) > FARTHEST_M:
        return (
            f"most points are over {FARTHEST_M:.0f} m from the sensor: convert them to metres, "
            "or set origin to the sensor's place"
        )
    return (
        "no beams found: lidar needs three or more beams of one spinning sensor; densify each "
        "sensor's cloud before merging, and set origin if it is not in the sensor's frame"
    )


def _probes(cloud: SensorCloud) -> np.ndarray:
    return cloud.pose.to_sensor_axes(cloud.probes)


def _is_forward(cloud: SensorCloud) -> bool:
    x, y, _ = _probes(cloud)
    return bool((x > 0.45 * np.abs(y)).mean() > 0.99)


def _has_colour(cloud: SensorCloud) -> bool:
    return not {"rgb", "rgba"}.isdisjoint(cloud.records.dtype.names or ())


def _principal_axes(cloud: SensorCloud) -> tuple[np.ndarray, np.ndarray]:
    """Standard deviations, smallest first, and their directions as columns."""
    xyz = cloud.probes
    # Without wild points, any one of which would make the cloud look like a line.
    distance = np.abs(xyz.T - cloud.middle).max(1)
    variances, axes = np.linalg.eigh(np.cov(xyz[:, distance <= 30 * np.quantile(distance, 0.9)]))
    return np.sqrt(variances.clip(0)), axes


def _on_lines(around: np.ndarray) -> float:
    """The share of neighbourhoods that are lines at right angles to one common axis."""
    centred = around - around.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)
    directions = axes[variances[:, 1] < 0.1 * variances[:, 2], :, 2]
    common = np.linalg.eigh(directions.T @ directions)[1][:, 0]
    return float((np.abs(directions @ common) < 0.15).sum() / len(around))


def _in_level_rows(around: np.ndarray) -> float:
    """On upright surfaces, how much more often the two nearest lie beside a point than over it.

    It finds the beams of a dense sensor, whose range noise hides that they are lines.
    """
    offsets = around[:, 1:] - around[:, :1]
    rise = np.abs(offsets[..., 2]) / (np.linalg.norm(offsets, axis=2) + 1e-30)
    nearest = rise[rise.max(1) > 0.6, :2]
    excess = (nearest.max(1) < 0.2).sum() - (nearest.min(1) > 0.9).sum()
    return float(excess / max(len(nearest), len(around) / 8))
