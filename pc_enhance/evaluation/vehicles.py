"""Scoring completed vehicles against their true surfaces, or against withheld returns."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from pc_enhance.cloud.boxes import box_index
from pc_enhance.evaluation.beam_metrics import harmonic_mean

_NEAR_M = 0.1


def score_vehicles(
    given: np.ndarray, new: np.ndarray, truth: dict[str, np.ndarray]
) -> Iterator[dict[str, float]]:
    """For each of the true `boxes`. A vehicle that was declined counts, with its returns alone."""
    boxes = truth["boxes"]
    owner = cKDTree(boxes[:, :3]).query(new)[1]
    for number, box in enumerate(boxes):
        own = new[owner == number]
        vehicle = np.r_[own, given[_inside(given, box, 0.05, 0.1)]]
        tree = cKDTree(vehicle)
        if "surfaces" in truth:
            surface = truth["surfaces"][number]
            out, back = cKDTree(surface).query(vehicle)[0], tree.query(surface)[0]
            precision, recall = np.mean(out < _NEAR_M), np.mean(back < _NEAR_M)
            figures = {
                "cd_cm": 50 * (out.mean() + back.mean()),
                "f_score": harmonic_mean(float(precision), float(recall)),
            }
        else:
            withheld = truth["withheld"][_inside(truth["withheld"], box, 0, 0.2)]
            figures = {
                "recall": np.mean(tree.query(withheld)[0] < _NEAR_M),
                "outside_percent": 100 * np.mean(~_inside(vehicle, box, 0.4, -0.4)),
            }
        yield figures | {"thickness": _thickness(tree), "completed": float(len(own) > 100)}


def _inside(xyz: np.ndarray, box: np.ndarray, margin: float, above_floor: float) -> np.ndarray:
    grown = box + np.r_[0, 0, 0, [2 * margin] * 3, 0]
    return (box_index(xyz.T, grown[None]) == 0) & (xyz[:, 2] > box[2] - box[5] / 2 + above_floor)


def _thickness(tree: cKDTree) -> float:
    """The median share of 16 neighbours' variance that lies across the surface."""
    around = tree.data[tree.query(tree.data, [*range(1, min(16, tree.n) + 1)])[1]]
    around = around - around.mean(1, keepdims=True)
    variance = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around)
    return float(np.median(variance[:, 0] / (variance.sum(1) + 1e-12)))
