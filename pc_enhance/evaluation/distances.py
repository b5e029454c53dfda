"""Exact distances to a cloud."""

from functools import partial

import numpy as np
from pykdtree.kdtree import KDTree


class Nearest:
    def __init__(self, points: np.ndarray, dtype: type = np.float64) -> None:
        self._count, self._plain = len(points), partial(np.ascontiguousarray, dtype=dtype)
        self._tree = KDTree(self._plain(points)) if len(points) else None

    def distance(self, points: np.ndarray, within: float | None = None) -> np.ndarray:
        """From each of `points`. Beyond `within` it is infinite, which saves searching."""
        if self._tree is None or not len(points):
            return np.full(len(points), np.inf)
        return self._tree.query(self._plain(points), distance_upper_bound=within)[0]

    def rows(self, points: np.ndarray, count: int, within: float | None = None) -> np.ndarray:
        """(len(points), count) of the nearest, filled up with the row after the cloud's last."""
        if self._tree is None or not len(points):
            return np.full((len(points), count), self._count)
        rows = self._tree.query(self._plain(points), count, distance_upper_bound=within)[1]
        return rows.reshape(len(points), count).clip(max=self._count)
