"""Scoring completed vehicles against their true surfaces, or against withheld returns."""

from collections.abc import Iterator

import numpy as np

from pc_enhance.cloud.boxes import box_index
from pc_enhance.evaluation.beam_metrics import harmonic_mean
from pc_enhance.evaluation.distances import Nearest

_NEAR_M = 0.1


def score_vehicles(
    given: np.ndarray, new: np.ndarray, truth: dict[str, np.ndarray]
) -> Iterator[dict[str, float]]:
    """For each of the true `boxes`. A vehicle that was declined counts, with its returns alone."""
    boxes = truth["boxes"]
    owner = Nearest(boxes[:, :3]).rows(new, 1)[:, 0]
    for number, box in enumerate(boxes):
        own = new[owner == number]
        vehicle = np.r_[own, given[_inside(given, box, 0.05, 0.1)]]
        tree = Nearest(vehicle)
        if "surfaces" in truth:
            surface = truth["surfaces"][number]
            out, back = Nearest(surface).distance(vehicle), tree.distance(surface)
            precision, recall = np.mean(out < _NEAR_M), np.mean(back < _NEAR_M)
            figures = {
                "cd_cm": 50 * (out.mean() + back.mean()),
                "f_score": harmonic_mean(float(precision), float(recall)),
            }
        else:
            withheld = truth["withheld"][_inside(truth["withheld"], box, 0, 0.2)]
            figures = {
                "recall": np.mean(tree.distance(withheld) < _NEAR_M),
                "outside_percent": 100 * np.mean(~_inside(vehicle, box, 0.4, -0.4)),
            }
        yield figures | {"thickness": _thickness(vehicle), "completed": float(len(own) > 100)}


def _inside(xyz: np.ndarray, box: np.ndarray, margin: float, above_floor: float) -> np.ndarray:
    grown = box + np.r_[0, 0, 0, [2 * margin] * 3, 0]
    return (box_index(xyz.T, grown[None]) == 0) & (xyz[:, 2] > box[2] - box[5] / 2 + above_floor)


def _thickness(xyz: np.ndarray) -> float:
    """The median share of 16 neighbours' variance that lies across the surface."""
    around = xyz[Nearest(xyz).rows(xyz, min(16, len(xyz)))]
    around = around - around.mean(1, keepdims=True)
    variance = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around)
    return float(np.median(variance[:, 0] / (variance.sum(1) + 1e-12)))
