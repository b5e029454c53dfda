"""Scoring a densified scan against the beams that were withheld from it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pc_enhance.evaluation.distances import Nearest

#: A point is found if another lies within the larger of these: metres, or a share of its range.
TOLERANCE_M, TOLERANCE_SHARE = 0.1, 0.01
GHOST_MARGIN_M = 0.25
#: Smaller differences between two methods, in F-score and in ghosts, count as ties.
LEAST_LEAD, GHOST_NOISE_PERCENT = 0.005, 0.05
#: Where each band of range begins, in metres.
BANDS_M = (0, 5, 10, 20, 30, 50)
BAND_NAMES = (
    *(f"{near}-{far} m" for near, far in pairwise(BANDS_M)),
    f"over {BANDS_M[-1]} m",
)
_COPY_M = 0.01


class Judged(NamedTuple):
    new: np.ndarray  # (M, 3), less near copies, which would pad precision
    hit: np.ndarray  # for each of them
    ghost: np.ndarray
    #: (5, bands): withheld returns, those found, new points, hits and ghosts.
    counts: np.ndarray


class Judge:
    """The clouds are (N, 3) about the sensor, and `beam_spacing` is the full scan's, in radians."""

    def __init__(self, given: np.ndarray, withheld: np.ndarray, beam_spacing: float) -> None:
        self._withheld, self._beam_spacing = np.asarray(withheld, np.float64), beam_spacing
        scan = np.concatenate([given, self._withheld])
        self._given, self._scan, self._rays = Nearest(given), Nearest(scan), Nearest(_bearing(scan))
        self._ranges = np.append(np.linalg.norm(scan, axis=1), np.inf)

    def __call__(self, output: np.ndarray) -> Judged:
        output, withheld = np.asarray(output, np.float64), self._withheld
        new = _one_per_voxel(output[self._given.distance(output, 2 * _COPY_M) > _COPY_M])
        reach = _tolerance(withheld)
        found = Nearest(output).distance(withheld, reach.max(initial=0)) < reach
        reach = _tolerance(new)
        to_scan = self._scan.distance(new, reach.max(initial=2 * GHOST_MARGIN_M))
        hit, ghost = to_scan < reach, to_scan > GHOST_MARGIN_M
        ghost[ghost] = self._seen_through(new[ghost])
        groups = (withheld, withheld[found], new, new[hit], new[ghost])
        return Judged(new, hit, ghost, np.stack([_count_by_band(group) for group in groups]))

    def _seen_through(self, points: np.ndarray) -> np.ndarray:
        """Whether every ray around a point's direction went well past it, or never came back."""
        around = self._rays.rows(_bearing(points), 32, 1.5 * self._beam_spacing)
        return np.linalg.norm(points, axis=1) < self._ranges[around].min(1) - GHOST_MARGIN_M


def score(
    given: np.ndarray, output: np.ndarray, withheld: np.ndarray, beam_spacing: float
) -> dict[str, float]:
    return figures(Judge(given, withheld, beam_spacing)(output).counts)


def figures(counts: np.ndarray) -> dict[str, float]:
    """F-score, recall, precision and ghost_percent, from `Judged.counts` or one band of them."""
    withheld, found, new, hits, ghosts = counts.reshape(5, -1).sum(1).tolist()
    recall, precision = found / max(withheld, 1), hits / max(new, 1)
    return {
        "f_score": harmonic_mean(recall, precision),
        "recall": recall,
        "precision": precision,
        "ghost_percent": 100 * ghosts / max(new, 1),
    }


def harmonic_mean(a: float, b: float) -> float:
    return 2 * a * b / (a + b) if a + b else 0.0


def _one_per_voxel(points: np.ndarray) -> np.ndarray:
    x, y, z = np.floor(points / _COPY_M).clip(-(2**20), 2**20 - 1).astype(np.int64).T
    return points[np.unique((x << 42) + (y << 21) + z, return_index=True)[1]]


def _count_by_band(points: np.ndarray) -> np.ndarray:
    band = np.searchsorted(BANDS_M, np.linalg.norm(points, axis=1), "right") - 1
    return np.bincount(band, minlength=len(BANDS_M))


def _bearing(points: np.ndarray) -> np.ndarray:
    """Azimuth counts double, because returns are denser along a beam than across."""
    rho = np.hypot(points[:, 0], points[:, 1])
    return np.c_[2 * points[:, :2] / np.maximum(rho, 1e-9)[:, None], np.arctan2(points[:, 2], rho)]


def _tolerance(points: np.ndarray) -> np.ndarray:
    return np.maximum(TOLERANCE_M, TOLERANCE_SHARE * np.linalg.norm(points, axis=1))
