"""Scoring unboxed completion against KITTI's labels, which cover only the camera's view."""

from collections import Counter

import numpy as np

from pc_enhance.cloud.boxes import NO_BOX, Boxes, box_index
from pc_enhance.cloud.records import xyz_of
from pc_enhance.io.kitti.calibration import Calibration
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.vehicles.selection import is_vehicle

WELL_SEEN_RETURNS = 100
UNLABELLED = -2
_IMAGE = (1242, 375)
#: A completion is on a vehicle when its centroid is in the label's box, grown by this on each side.
_MARGIN_M = 0.3


def match(centres: np.ndarray, labels: Boxes, calibration: Calibration) -> np.ndarray:
    """For centres (M, 3): the labelled vehicle that each is on, NO_BOX, or UNLABELLED."""
    grown = labels.array + np.r_[0, 0, 0, [2 * _MARGIN_M] * 3, 0]
    grown[[not is_vehicle(name) for name in labels.classes], 3] = 0
    found = box_index(centres.T, grown)
    projected = calibration.project(centres)
    pixels = projected[:, None, :2]
    in_view = (projected[:, 2] > 0) & ((pixels >= 0) & (pixels < _IMAGE)).all((1, 2))
    ignored = (pixels >= labels.dont_care[:, :2]) & (pixels <= labels.dont_care[:, 2:])
    return np.where((found == NO_BOX) & (~in_view | np.any(ignored.all(2), 1)), UNLABELLED, found)


def well_seen(full_scan: np.ndarray, labels: Boxes) -> set[int]:
    index = box_index(xyz_of(full_scan).T, labels.array)
    returns = np.bincount(index[index != NO_BOX], minlength=len(labels.array))
    vehicles = [number for number, name in enumerate(labels.classes) if is_vehicle(name)]
    return {number for number in vehicles if returns[number] >= WELL_SEEN_RETURNS}


def count_outcomes(
    result: Result, full_scan: np.ndarray, labels: Boxes, calibration: Calibration
) -> Counter[str]:
    """How many well-seen vehicles were proposed and completed, and how many of each were false."""
    new, wanted = xyz_of(result.generated), well_seen(full_scan, labels)
    centroids = [new[result.object_id == number].mean(0) for number in np.unique(result.object_id)]
    counts = Counter({"vehicles": len(wanted)})
    for stage, centres in (("proposed", result.boxes[:, :3]), ("completed", centroids)):
        found = match(np.reshape(centres, (-1, 3)), labels, calibration)
        counts[f"{stage} vehicles"] = len(wanted.intersection(found.tolist()))
        counts[f"{stage} falsely"] = int((found == NO_BOX).sum())
        counts[stage] = int((found != UNLABELLED).sum())
    return counts
