"""Scoring a densified scan against the beams that were withheld from it."""

import numpy as np
from scipy.spatial import cKDTree

#: A point is found if another lies within the larger of these: metres, or a share of its range.
TOLERANCE_M, TOLERANCE_SHARE = 0.1, 0.01
GHOST_MARGIN_M = 0.25
_COPY_M = 0.01


def score(
    given: np.ndarray, output: np.ndarray, withheld: np.ndarray, beam_spacing: float
) -> dict[str, float]:
    """F-score, recall, precision and ghost_percent.

    The clouds are (N, 3) about the sensor, and `beam_spacing` is the full scan's, in radians.
    Recall is over withheld returns. Precision and ghosts are over new points, less near copies,
    which would pad them.
    """
    given, output, withheld = (np.asarray(p, np.float64) for p in (given, output, withheld))
    new = output[_distance(output, given) > _COPY_M]
    new = new[np.unique(np.floor(new / _COPY_M), axis=0, return_index=True)[1]]
    scan = np.concatenate([given, withheld])
    to_scan = _distance(new, scan)

    recall = _share(_distance(withheld, output) < _tolerance(withheld))
    precision = _share(to_scan < _tolerance(new))
    adrift = new[to_scan > GHOST_MARGIN_M]
    ghosts = _seen_through(adrift, scan, beam_spacing).sum()
    return {
        "f_score": 2 * recall * precision / (recall + precision) if recall + precision else 0.0,
        "recall": recall,
        "precision": precision,
        "ghost_percent": float(100 * ghosts / max(len(new), 1)),
    }


def _seen_through(points: np.ndarray, scan: np.ndarray, beam_spacing: float) -> np.ndarray:
    """Whether every ray around a point's direction went well past it, or never came back."""
    rays = cKDTree(_bearing(scan))
    around = rays.query(_bearing(points), 32, distance_upper_bound=1.5 * beam_spacing)[1]
    ranges = np.append(np.linalg.norm(scan, axis=1), np.inf)
    return np.linalg.norm(points, axis=1) < ranges[around].min(1) - GHOST_MARGIN_M


def _bearing(points: np.ndarray) -> np.ndarray:
    """Azimuth counts double, because returns are denser along a beam than across."""
    rho = np.hypot(points[:, 0], points[:, 1])
    return np.c_[2 * points[:, :2] / np.maximum(rho, 1e-9)[:, None], np.arctan2(points[:, 2], rho)]


def _distance(points: np.ndarray, to: np.ndarray) -> np.ndarray:
    return cKDTree(to).query(points)[0]


def _tolerance(points: np.ndarray) -> np.ndarray:
    return np.maximum(TOLERANCE_M, TOLERANCE_SHARE * np.linalg.norm(points, axis=1))


def _share(mask: np.ndarray) -> float:
    return float(mask.mean()) if len(mask) else 0.0
