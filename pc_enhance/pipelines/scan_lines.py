"""Whether a cloud's points lie along lines, as a scanner's do, in any frame."""

import numpy as np

from pc_enhance.pipelines.neighbours import Neighbours

_PROBES = 512


def share_on_lines(neighbours: Neighbours, count: int) -> float:
    """The share of points that, with `count` around them, run at right angles to one axis."""
    around = neighbours.around(_PROBES, count).astype(float)
    centred = around - around.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)
    directions = axes[variances[:, 1] < 0.1 * variances[:, 2], :, 2]
    common = np.linalg.eigh(directions.T @ directions)[1][:, 0]
    return float((np.abs(directions @ common) < 0.15).sum() / len(around))


def share_in_level_rows(neighbours: Neighbours) -> float:
    """On upright surfaces, how much more often the two nearest lie beside a point than over it.

    It finds the beams of a dense sensor, whose range noise hides that they are lines.
    """
    around = neighbours.around(_PROBES, 16)
    offsets = around[:, 1:] - around[:, :1]
    rise = np.abs(offsets[..., 2]) / (np.linalg.norm(offsets, axis=2) + 1e-30)
    nearest = rise[rise.max(1) > 0.6, :2]
    excess = (nearest.max(1) < 0.2).sum() - (nearest.min(1) > 0.9).sum()
    return float(excess / max(len(nearest), len(around) / 8))
