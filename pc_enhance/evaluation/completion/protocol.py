"""How each data set's files become a network's input and its truth. All clouds are (N, 3)."""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pc_enhance.cloud.records import as_records, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation.completion.layouts import Item, Layout
from pc_enhance.io.files import read_points
from pc_enhance.ops.points import farthest_points

#: The share of a ShapeNet shape that is removed.
DIFFICULTIES = {"simple": 0.25, "moderate": 0.5, "hard": 0.75}
CORNERS = np.array(list(product((1, -1), repeat=3)))


class Trial(NamedTuple):
    item: Item
    difficulty: str | None
    given: np.ndarray  # without padding
    truth: np.ndarray | None


def trials(
    item: Item, layout: Layout, points: int, difficulties: Iterable[str] = DIFFICULTIES
) -> Iterator[Trial]:
    """The tests on one shape, with at most `points` as input."""
    rng = np.random.default_rng(0)
    if layout == "shapenet":
        shape = in_unit_sphere(read_xyz(item.truth))
        for difficulty, corner in product(difficulties, CORNERS):
            rest = cut(shape, corner, DIFFICULTIES[difficulty])
            yield Trial(item, difficulty, spread(rest, points), shape)
        return
    given = rng.permutation(read_xyz(item.partials[0]))[:points]
    if layout == "pcn":
        yield Trial(item, None, given, read_xyz(item.truth))
    else:
        yield Trial(item, None, in_box(given, item.truth), None)


def read_xyz(path: Path) -> np.ndarray:
    xyz = xyz_of(as_records(read_points(path))).astype(np.float32)
    xyz = xyz[np.isfinite(xyz).all(1)]
    if not len(xyz):
        raise CloudError(f"{path}: has no points")
    return xyz


def padded(xyz: np.ndarray, points: int) -> np.ndarray:
    """With zeros, and no mask, as the published networks are trained."""
    return np.pad(xyz, [(0, points - len(xyz)), (0, 0)])


def spread(xyz: np.ndarray, points: int) -> np.ndarray:
    """At most so many, by FPS."""
    return xyz[farthest_points(torch.from_numpy(xyz)[None], min(points, len(xyz)))[0].numpy()]


def in_unit_sphere(xyz: np.ndarray) -> np.ndarray:
    centred = xyz - xyz.mean(0)
    return centred / (np.linalg.norm(centred, axis=1).max() or 1)


def cut(xyz: np.ndarray, viewpoint: np.ndarray, share: float) -> np.ndarray:
    """Without that share of its points which is nearest to `viewpoint`."""
    order = np.argsort(np.linalg.norm(xyz - viewpoint, axis=1), kind="stable")
    return xyz[order[int(share * len(xyz)) :]]


def in_box(xyz: np.ndarray, corners_file: Path) -> np.ndarray:
    """A KITTI car, placed as PCN's are: 1 long, along x, with y up."""
    corners = xyz_of(read_points(corners_file)).astype(float)
    length = np.hypot(*(corners[3] - corners[0])[:2]) if len(corners) == 8 else 0
    if not 0 < length < np.inf:
        raise CloudError(f"{corners_file}: does not hold the 8 corners of a box")
    cos, sin = (corners[3] - corners[0])[:2] / length
    x, y, z = (xyz - (corners.min(0) + corners.max(0)) / 2).T / length
    return np.stack([x * cos + y * sin, z, y * cos - x * sin], 1).astype(np.float32)
