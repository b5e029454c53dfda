"""Telling what kind of sensor a cloud came from, and when no model suits it."""

import re
from functools import cached_property

import numpy as np

from pc_enhance.cloud.records import MAX_BEAMS, ring
from pc_enhance.pipelines.beams.polar import FARTHEST_M
from pc_enhance.pipelines.neighbours import PART
from pc_enhance.pipelines.scan_lines import share_in_level_rows, share_on_lines
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud

#: The share of points on level lines that marks a spinning sensor; and the share asked of a
#: cloud that may be a thin object, a Livox's or a camera's: a small, forward or coloured one.
_LINED, _CLEARLY_LINED = 0.15, 0.45
_SMALL = 4096
_OBJECT_M = 1.5
#: A flat cloud of fewer points, seen edge-on, is a radar's.
_RADAR = 512
#: A field that only a radar's points have.
_RADAR_FIELD = re.compile("rcs|doppler|range_?rate|radial_?(speed|vel)|^v_?rad", re.IGNORECASE)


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


def why_degenerate(cloud: SensorCloud) -> str | None:
    if len(cloud.records) < FEWEST_POINTS:
        return f"too few points to show a surface: fewer than {FEWEST_POINTS}"
    if max(cloud.size, *np.abs(cloud.middle)) >= 1e9:
        return "most points are 1e9 or more from the sensor: convert them to metres"
    extents, _ = _principal_axes(cloud)
    if extents[1] <= 1e-6 * extents[2]:
        return "no beams and no surface: the points lie in one place or on one line"
    return None


class Look:
    """What a cloud shows without a search for beams. Each sign is looked for once, if needed."""

    def __init__(self, cloud: SensorCloud) -> None:
        self.cloud = cloud

    @property
    def is_small_object(self) -> bool:
        return len(self.cloud.records) < _SMALL and self.cloud.size < _OBJECT_M

    @cached_property
    def has_scan_lines(self) -> bool:
        cloud, rings = self.cloud, ring(self.cloud.records)
        if rings is not None and rings.min() < rings.max():
            return True
        on_lines = share_on_lines(cloud.neighbours, 8)
        if len(cloud.records) < _SMALL or _is_forward(cloud) or _has_colour(cloud):
            return on_lines > _CLEARLY_LINED
        return on_lines > _LINED or share_in_level_rows(cloud.neighbours) > _LINED

    def why_not_a_surface(self) -> str | None:
        """Why `surface` should leave a cloud in which no beams were found."""
        cloud, (extents, axes) = self.cloud, _principal_axes(self.cloud)
        names = cloud.records.dtype.names or ()
        if len(cloud.records) < _SMALL and (
            field := next(filter(_RADAR_FIELD.search, names), None)
        ):
            return f"no beams and no surface: the field {field!r} shows a radar's detections"
        is_flat = extents[0] < 1e-4 * extents[2]
        is_edge_on = is_flat and abs(cloud.probes[:, 0] @ axes[:, 0]) < 1e-3 * extents[2]
        is_radar = is_edge_on and len(cloud.records) < _RADAR
        if is_radar or (is_flat and share_on_lines(cloud.neighbours, 32) > 0.5):
            return (
                "no beams and no surface: the points lie in one plane, as a 2D scanner's or radar's"
            )
        if self.has_scan_lines:
            return f"{why_no_beams(cloud)}; model=surface densifies it without beams"
        return None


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
    offsets = cloud.probes - cloud.middle[:, None]
    # Without wild points, any one of which would make the cloud look like a line.
    distance = np.abs(offsets).max(0)
    offsets = offsets.compress(distance <= 30 * np.sort(distance)[9 * len(distance) // 10], 1)
    offsets -= offsets.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(offsets @ offsets.T / offsets.shape[1])
    return np.sqrt(variances.clip(0)), axes
