"""Densely sampled surfaces, and the pairs of sparse and dense patches that are cut from them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

#: The share of a patch, from its centre, whose points have all their neighbours.
_INTERIOR = 0.8
#: The `interior` of a patch that counts to its edge.
UNCUT = 100.0


class Patches(NamedTuple):
    sparse: Tensor  # (B, N, 3)
    dense: Tensor  # (B, ratio N, 3)
    normals: Tensor  # of `dense`; zero where they are not known
    interior: Tensor  # (B,): the distance from the origin within which the cut does not show


class DenseSurface(NamedTuple):
    #: (N, 3), in an order whose every beginning is evenly spread.
    xyz: np.ndarray
    #: Known for meshes, whose points are exact. A sensor's points carry their own noise.
    normals: np.ndarray | None = None

    @staticmethod
    def of_sensor(xyz: np.ndarray, rng: np.random.Generator) -> "DenseSurface":
        """From (N, 3) points, or (H, W, 3), which are ordered from coarse grids to fine."""
        rank = rng.random(xyz.shape[:-1])
        if xyz.ndim == 3:
            for stride in (2, 4, 8):
                rank[::stride, ::stride] -= 1
        xyz = xyz.reshape(-1, 3)[rank.argsort(axis=None)].astype(np.float32)
        return DenseSurface(xyz[np.isfinite(xyz).all(1) & xyz.any(1)])

    def patch(self, size: int, ratio: int, rng: np.random.Generator) -> Patches:
        """`size` dense points and a `ratio`th as many sparse ones, without the batch axis."""
        is_mesh = self.normals is not None
        fewest, most = (900, 3500) if is_mesh else (3000, 30_000)
        total = ratio * int(np.exp(rng.uniform(np.log(fewest), np.log(most))))
        total = int(np.clip(total, size, len(self.xyz)))
        even, random = (0.15, 0.25) if is_mesh else (0.2, 0.75)
        manner = rng.random()
        if manner > 1 - random:
            rows = rng.choice(len(self.xyz), total, replace=False, shuffle=False)
        else:
            rows = np.arange(total)
        xyz = self.xyz[rows]
        centre = xyz[rng.integers(total)]
        squared = np.einsum("ij,ij->i", xyz - centre, xyz - centre)
        cut = np.argpartition(squared, size - 1)[:size]
        cut = np.sort(cut) if manner < even else rng.permutation(cut)
        radius = np.sqrt(squared[cut].max()) + 1e-9
        interior = np.sqrt(np.quantile(squared[cut], _INTERIOR)) / radius if total > size else UNCUT

        dense = (xyz[cut] - centre) / radius
        sparse = dense[: size // ratio].copy()
        normals = np.zeros_like(dense) if self.normals is None else self.normals[rows[cut]]
        if is_mesh and rng.random() < 0.15:
            sparse += rng.normal(0, rng.uniform(0, 0.03), sparse.shape)
        if rng.random() < 0.15:
            strays = rng.integers(len(sparse), size=rng.integers(1, 5))
            sparse[strays] += rng.normal(0, rng.uniform(0.1, 0.6), (len(strays), 3))
            dense[strays] = sparse[strays]
        mirror = np.array([rng.choice([-1, 1]), 1, 1], np.float32)
        parts = (sparse * mirror, dense * mirror, normals * mirror, interior)
        return Patches(*(torch.as_tensor(part, dtype=torch.float32) for part in parts))
