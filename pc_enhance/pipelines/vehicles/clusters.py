"""What stands on the ground, in groups that touch when seen from above."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from pc_enhance.pipelines.ground import height_above_ground

REACH_M = 60.0
#: Things touch between these heights: above kerbs, and below the crowns of trees.
_ABOVE_M, _BELOW_M = 0.3, 1.9
#: Layers in which a thing's top is sought. Three empty ones part it from what hangs over it.
_LAYER_M, _LAYERS = 0.25, 20


class Raised(NamedTuple):
    xyz: np.ndarray  # (3, P)
    height: np.ndarray  # (P,) above the ground

    def take(self, rows: np.ndarray) -> "Raised":
        return Raised(self.xyz.take(rows, 1), self.height.take(rows))


class Clusters(NamedTuple):
    """Cluster c is the `rows` from `start[c]` to `start[c + 1]`."""

    rows: np.ndarray
    start: np.ndarray


def above_ground(xyz: np.ndarray) -> Raised:
    """Of a cloud (3, N) about the sensor, with z up."""
    points = torch.from_numpy(xyz)
    near = points[:2].abs().amax(0) < REACH_M
    height = height_above_ground(points, points, near).numpy()
    rows = np.flatnonzero(near.numpy() & (height > _ABOVE_M) & (height < _LAYER_M * _LAYERS))
    return Raised(xyz, height).take(rows)


def find_clusters(points: Raised, cell_m: float, bridged: bool) -> Clusters:
    """With `bridged`, across the gaps of a cell that dark paint and slanting rays leave."""
    x, y = ((points.xyz[:2] - points.xyz[:2].min(1, keepdims=True)) / cell_m).astype(np.int32)
    grid = np.zeros((x.max() + 1, y.max() + 1), bool)
    cell = x * grid.shape[1] + y
    grid.flat[cell[points.height < _BELOW_M]] = True
    if bridged:
        grid[1:] |= grid[:-1]
        grid[:, 1:] |= grid[:, :-1]
    labels, count = ndimage.label(grid, np.ones((3, 3)))
    label, layer = labels.take(cell), (points.height / _LAYER_M).astype(np.int32)

    filled = np.zeros((count + 1, _LAYERS + 3), bool)
    filled[label, layer] = True
    gap = ~(filled[:, :-2] | filled[:, 1:-1] | filled[:, 2:])
    gap[:, : int(1.5 / _LAYER_M)] = False
    rows = np.flatnonzero((label > 0) & (layer < gap.argmax(1)[label]))
    rows = rows[np.argsort(label[rows].astype(np.min_scalar_type(count)), kind="stable")]
    return Clusters(rows, np.r_[np.flatnonzero(np.diff(label[rows], prepend=0)), len(rows)])
