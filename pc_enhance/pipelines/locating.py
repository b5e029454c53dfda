"""Estimating where a spinning sensor stood, from its scan lines alone.

A beam sweeps a cone about the sensor's axis, so the chord between two neighbouring returns of one
beam is tangent to that cone. Range noise runs along the ray, and stays on the cone too.
"""

import math
from typing import NamedTuple

import numpy as np

from pc_enhance.cloud.pose import Pose
from pc_enhance.pipelines.recognition import is_from_camera
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud

_PROBES, _NEIGHBOURS, _CHORDS = 2048, 6, 768
#: The share of chords that fit a sensor. Livox's rosettes reach 0.25, and two merged sensors 0.6.
_FITTING = 0.3
#: The length of the mean direction to the chords, where they span about 45 degrees.
_NARROWEST = 0.975
#: A sensor within these of the given pose counts as standing there: lasers are not at one point.
_NEAR_M, _NEAR_ANGLE = 0.3, math.radians(0.3)


class _Chords(NamedTuple):
    middle: np.ndarray  # (3, P)
    direction: np.ndarray  # (3, P), of unit length


class _Guesses(NamedTuple):
    apex: np.ndarray  # (G, 3)
    axis: np.ndarray  # (G, 3), of unit length
    fitting: np.ndarray  # (G,): the share of chords

    def best(self, count: int) -> "_Guesses":
        order = np.argsort(-self.fitting)[:count]
        return _Guesses(*(part[order] for part in self))


def located(cloud: SensorCloud) -> SensorCloud:
    """`cloud` about the sensor that its scan lines show; itself, if that is no other place."""
    pose = estimate_pose(cloud)
    is_moved = pose and is_elsewhere(pose, cloud.pose) and not is_from_camera(cloud)
    return cloud.seen_from(pose) if pose and is_moved else cloud


def is_elsewhere(pose: Pose, given: Pose, leeway: float = 1) -> bool:
    is_tilted = abs(pose.axis @ given.axis) < math.cos(leeway * _NEAR_ANGLE)
    return bool(is_tilted or np.linalg.norm(pose.position - given.position) > leeway * _NEAR_M)


def estimate_pose(cloud: SensorCloud) -> Pose | None:
    """None if no one sensor explains the cloud's lines. Its turn about its axis is arbitrary."""
    if len(cloud.records) < FEWEST_POINTS or not 0.1 < cloud.size < 1000:
        return None
    around = cloud.neighbours.around(_PROBES, _NEIGHBOURS + 1)
    if around.shape[1] <= _NEIGHBOURS:
        return None
    chords, lengths = _chords(around)
    few = _Chords(*(part[:, ::4].copy() for part in chords))
    # Sideways first, or the apex sinks into the ground, where a flat cone fits every chord.
    guesses = _refined(_starts(chords, lengths), few, (0.3, 0.3, 0.3), only_sideways=True)
    guesses = _refined(guesses, few, (0.2, 0.1, 0.1, 0.05, 0.05, 0.03)).best(4)
    guesses = _refined(guesses, chords, (0.05, 0.03, 0.02, 0.02)).best(1)
    (apex,), (axis,), (fitting,) = _refined(guesses, chords, (0.02, 0.01, 0.01))

    bearing = _unit(chords.middle.T - apex).mean(0)
    # From far enough away, any parallel lines lie on cones.
    if not (fitting > _FITTING and np.linalg.norm(bearing) < _NARROWEST):
        return None
    # Up is the cloud's z; or, in a frame such as a camera's, away from most of the points.
    up = axis[2] if abs(axis[2]) > 0.5 else -bearing @ axis
    return Pose.about(cloud.origin + cloud.middle + apex, axis if up > 0 else -axis)


def _chords(around: np.ndarray) -> tuple[_Chords, np.ndarray]:
    """Those that most clearly run along a line of points, and their lengths."""
    offsets = around[:, 1:] - around[:, :1]
    directions = _unit(offsets)
    agreement = np.square(np.square(np.square(directions @ directions.transpose(0, 2, 1))))
    # Of equals the longest, whose direction suffers least from rounding.
    merit = np.einsum("pij->pi", agreement) + 0.1 * np.arange(_NEIGHBOURS)
    rows = np.sort(np.argsort(-merit.max(1))[:_CHORDS])
    chosen = rows, merit[rows].argmax(1)
    middle = around[rows, 0] + offsets[chosen] / 2
    lengths = np.linalg.norm(offsets[chosen], axis=1)
    return _Chords(middle.T.copy(), directions[chosen].T.copy()), lengths


def _starts(chords: _Chords, lengths: np.ndarray) -> _Guesses:
    """Over and under the middle, the densest part and beyond it, where a sector has its sensor."""
    points, directions = chords
    weight = np.ones_like(lengths)
    for _ in range(4):
        axis = np.linalg.eigh((directions * weight) @ directions.T)[1][:, 0]
        weight = _trust(axis @ directions, 0.2)
    middle = np.median(points, 1)
    densest = np.median(points[:, lengths <= np.quantile(lengths, 0.15)], 1)
    beyond = middle + 2 * (densest - middle - axis * (axis @ (densest - middle)))
    size = np.median(np.linalg.norm(points.T - middle, axis=1))
    heights = np.outer(np.array([-0.25, -0.08, 0.08, 0.25], np.float32), size * axis)
    apex = (np.array([middle, densest, beyond])[:, None] + heights).reshape(-1, 3)
    return _Guesses(apex, np.tile(axis, (len(apex), 1)), np.zeros(len(apex)))


def _refined(
    guesses: _Guesses, chords: _Chords, tolerances: tuple[float, ...], only_sideways: bool = False
) -> _Guesses:
    """A Gauss-Newton step for each tolerance, on the sine of each chord's angle with its cone."""
    apex, axis, _ = guesses
    damping = np.diag(np.array([2e-4] * 3 + [1e4 if only_sideways else 0.1] * 3))
    for tolerance in tolerances:
        ray = chords.middle - apex[..., None]
        nearness = 1 / np.sqrt((ray * ray).sum(1, keepdims=True) + 1e-4)
        ray *= nearness
        rise, outward = axis[:, None] @ ray, (ray * chords.direction).sum(1, keepdims=True)
        across = chords.direction - outward * ray
        miss, secant_squared = axis[:, None] @ across, 1 / (1.01 - rise * rise)
        trust = _trust(miss * np.sqrt(secant_squared), tolerance)

        by_apex = (outward * (axis[..., None] - rise * ray) + rise * across) * nearness
        jacobian = np.concatenate([by_apex, across - miss * axis[..., None]], 1)
        weighted = jacobian * (trust * secant_squared)
        normal = weighted @ jacobian.transpose(0, 2, 1) + damping
        if only_sideways:
            normal[:, :3, :3] += 100 * axis[:, None] * axis[..., None]
        step = np.linalg.solve(normal, weighted @ miss.transpose(0, 2, 1))[..., 0].astype("f4")
        apex, axis = apex - step[:, :3], _unit(axis - step[:, 3:])
    return _Guesses(apex, axis, trust.mean((1, 2)))


def _trust(miss: np.ndarray, tolerance: float) -> np.ndarray:
    return 1 / np.square(1 + np.square(miss / tolerance))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-20)[..., None]
