"""What stands on the ground, in groups that touch when seen from above."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from pc_enhance.pipelines.ground import height_above_ground

REACH_M = 60.0
_CELL_M = 0.2
_SIDE = round(2 * REACH_M / _CELL_M)
#: Things touch between these heights: above kerbs, and below the crowns of trees.
_ABOVE_M, _BELOW_M = 0.3, 1.9
#: Layers in which a thing's top is sought. Three empty ones part it from what hangs over it.
_LAYER_M, _LAYERS = 0.25, 20


class Clusters(NamedTuple):
    """Cluster c is the columns from `start[c]` to `start[c + 1]`."""

    xyz: np.ndarray  # (3, P)
    height: np.ndarray  # (P,) above the ground
    start: np.ndarray  # (C + 1,)


def find_clusters(xyz: np.ndarray) -> Clusters:
    """In a cloud (3, N) about the sensor, with z up."""
    points = torch.from_numpy(xyz)
    near = points[:2].abs().amax(0) < REACH_M - _CELL_M
    height = height_above_ground(points, points, near).numpy()
    rows = np.flatnonzero(near.numpy() & (height > _ABOVE_M) & (height < _LAYER_M * _LAYERS))
    x, y = ((xyz[:2].take(rows, 1) + REACH_M) / _CELL_M).astype(np.int32)
    cell, height = x * _SIDE + y, height[rows]

    grid = np.zeros((_SIDE, _SIDE), bool)
    grid.flat[cell[height < _BELOW_M]] = True
    # Widened by a cell, to bridge the gaps that dark paint and slanting rays leave.
    grid[1:] |= grid[:-1]
    grid[:, 1:] |= grid[:, :-1]
    labels, count = ndimage.label(grid, np.ones((3, 3)))
    label, layer = labels.take(cell), (height / _LAYER_M).astype(np.int32)

    filled = np.zeros((count + 1, _LAYERS + 3), bool)
    filled[label, layer] = True
    gap = ~(filled[:, :-2] | filled[:, 1:-1] | filled[:, 2:])
    gap[:, : int(1.5 / _LAYER_M)] = False
    kept = np.flatnonzero((label > 0) & (layer < gap.argmax(1)[label]))
    kept = kept[np.argsort(label[kept].astype(np.min_scalar_type(count)), kind="stable")]
    start = np.r_[np.flatnonzero(np.diff(label[kept], prepend=0)), len(kept)]
    return Clusters(xyz.take(rows[kept], 1), height[kept], start)
