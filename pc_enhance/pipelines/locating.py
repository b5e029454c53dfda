"""Estimating where a spinning sensor stood, from its scan lines alone."""

import math

import numpy as np

from pc_enhance.cloud.pose import Pose
from pc_enhance.pipelines.cones import Chords, fit_cones, square_to, unit
from pc_enhance.pipelines.recognition import is_from_camera
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud

_PROBES, _NEIGHBOURS, _FARTHER, _CHORDS = 2048, 6, 20, 768
#: The share of the chords' spread along one direction, from which they count as parallel.
_PARALLEL = 0.45
#: The share of chords that fit a sensor. Livox's rosettes reach 0.25, and two merged sensors 0.6.
_FITTING = 0.3
#: A sensor within these of the given pose counts as standing there: lasers are not at one point.
_NEAR_M, _NEAR_ANGLE = 0.3, math.radians(0.3)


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
    chords = _along_lines(around)
    if pose := _fitted(cloud, chords, square_to(chords.direction)):
        return pose
    # Where beams are closer than pulses, the lines run along the axis, and the beams across them.
    spread, axes = np.linalg.eigh(chords.direction @ chords.direction.T)
    if spread[2] < _PARALLEL * spread.sum():
        return None
    around = cloud.neighbours.around(_CHORDS, _FARTHER + 1)
    return _fitted(cloud, _across(around, axes[:, 2]), axes[:, 2])


def _fitted(cloud: SensorCloud, chords: Chords, rough_axis: np.ndarray) -> Pose | None:
    apex, axis, fitting = fit_cones(chords, rough_axis, Pose(-cloud.middle, cloud.pose.axes))
    if not fitting > _FITTING:
        return None
    # Up is the cloud's z; or, in a frame such as a camera's, away from most of the points.
    up = axis[2] if abs(axis[2]) > 0.5 else -unit(chords.middle.T - apex).mean(0) @ axis
    return Pose.about(cloud.origin + cloud.middle + apex, axis if up > 0 else -axis)


def _along_lines(around: np.ndarray) -> Chords:
    """Those that most clearly run along a line of points."""
    directions = unit(around[:, 1:] - around[:, :1])
    agreement = np.square(np.square(np.square(directions @ directions.transpose(0, 2, 1))))
    # Of equals the longest, whose direction suffers least from rounding.
    merit = np.einsum("pij->pi", agreement) + 0.1 * np.arange(_NEIGHBOURS)
    rows = np.sort(np.argsort(-merit.max(1))[:_CHORDS])
    return Chords.of(around[rows], merit[rows].argmax(1))


def _across(around: np.ndarray, axis: np.ndarray) -> Chords:
    return Chords.of(around, np.abs(unit(around[:, 1:] - around[:, :1]) @ axis).argmin(1))
