"""The nearest neighbours of a few points, at a cost that hardly grows with the cloud."""

import numpy as np
import torch

# Not the point operators: loading numba would slow the start of `lidar`.
from pykdtree.kdtree import KDTree

from pc_enhance.pipelines.cells import slots, spread_rows

#: A larger cloud is looked at in a part of about this size.
PART = 16_384
_FEWEST = 1024


class Neighbours:
    def __init__(self, xyz: np.ndarray, size: float) -> None:
        """`xyz` (3, N) is float32, and most of it lies within `size` of its middle."""
        if (parts := xyz.shape[1] // PART) > 1:
            # Whole cells, in which the points keep their density.
            inside = slots(torch.from_numpy(xyz), size / 8 + 1e-9).numpy() % (parts | 1) == 0
            xyz = xyz.compress(inside, 1) if inside.sum() >= _FEWEST else xyz
        # Repeated points, as in a mesh's vertices, would make any few neighbours look like a line.
        x, y, z = xyz.astype(float)
        distinct = np.sort(np.unique(x + np.pi * y + np.e * z, return_index=True)[1])
        self._points = np.ascontiguousarray(xyz.take(distinct, 1).T)
        self._tree = KDTree(self._points, leafsize=32)

    def around(self, probes: int, count: int) -> np.ndarray:
        """(probes, count, 3), or less: some points, each followed by its nearest neighbours."""
        points = self._points[spread_rows(len(self._points), probes).numpy()]
        rows = self._tree.query(points, min(count, len(self._points)))[1]
        return self._points.take(rows.reshape(len(points), -1), 0)
