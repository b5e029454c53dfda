"""Depth cameras, with the faults of real ones: noise, steps, holes and flying pixels."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from pc_enhance.io.depth import unproject
from pc_enhance.simulation.indoors import indoors
from pc_enhance.simulation.scene import BOX, Part, Scene, placed, pose

_HEIGHT, _WIDTH = 288, 384


def random_depth_frame(rng: np.random.Generator, objects: Sequence[np.ndarray]) -> np.ndarray:
    """An organized cloud (H, W, 3) of a cluttered table, or of the room around it."""
    top = rng.uniform(0.4, 0.9)
    parts = [*indoors(rng, objects), Part(placed(BOX, (1.3, 0, top), (1.2, 1.8, 0.03)), 0.5)]
    for _ in range(rng.integers(5, 25)):
        shape = objects[int(rng.integers(len(objects)))] if objects else BOX
        on_table = rng.random() < 0.6
        at = (rng.uniform(0.8, 1.8), rng.uniform(-0.8, 0.8), top)
        at = at if on_table else (rng.uniform(1.5, 4), rng.uniform(-2.5, 2.5), 0)
        size = rng.uniform(0.06, 0.3) if on_table else rng.uniform(0.4, 1.1)
        parts.append(Part(placed(shape, at, size, rng.uniform(0, 6.3)), 0.5))
    height, yaw = top + rng.uniform(0.3, 1), rng.normal(0, 0.4)
    mount = pose(rng.uniform(-0.3, 0.7), 0, height, rng.normal(0, 0.1), rng.uniform(0.1, 1), yaw)

    focal = _WIDTH * rng.uniform(0.6, 1)
    intrinsics = (focal, focal, _WIDTH / 2, _HEIGHT / 2)
    right, down, forward = unproject(np.ones((_HEIGHT, _WIDTH)), *intrinsics).reshape(-1, 3).T
    directions = np.stack([forward, -right, -down], 1)
    hits = Scene(parts).cast(np.zeros_like(directions), directions, mount)
    depth = np.where(hits["primID"] >= 0, hits["tfar"], 100).reshape(_HEIGHT, _WIDTH)
    return unproject(_as_measured(depth, rng), *intrinsics)


def _as_measured(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def blotches(size: float) -> np.ndarray:
        field = ndimage.gaussian_filter(rng.normal(size=depth.shape), size)
        return field / field.std()

    ragged = np.indices(depth.shape) + rng.uniform(0, 0.9) * np.stack(
        [blotches(1.5), blotches(1.5)]
    )
    disparity = ndimage.map_coordinates(1 / depth.clip(0.05), ragged, order=0, mode="nearest")
    jump = ndimage.maximum_filter(disparity, 3) / ndimage.minimum_filter(disparity, 3) > 1.06
    flying = jump & (blotches(1) > rng.choice([9, 9, 2, 1, 0]))
    disparity = np.where(flying, ndimage.gaussian_filter(disparity, 1), disparity)
    noise = np.exp(rng.uniform(np.log(3e-4), np.log(3e-3)))
    disparity += noise * (0.7 * blotches(rng.uniform(0.5, 2)) + blotches(rng.uniform(2, 6)))
    mismatched = blotches(rng.uniform(0.5, 2)) > rng.uniform(3, 5)
    disparity *= np.where(mismatched, np.exp(0.2 * blotches(6)), 1)
    if rng.random() < 0.6:
        step = rng.uniform(0.001, 0.004)
        disparity = np.round(disparity / step) * step

    lost = ndimage.binary_dilation(jump, iterations=rng.integers(1, 3)) & ~flying
    lost &= blotches(5) > rng.uniform(-1.5, 1.5)
    lost |= blotches(rng.uniform(2, 12)) + 0.3 * blotches(1) > rng.uniform(1.2, 3.5)
    lost |= (disparity * (1 + 0.03 * blotches(2)) < 1 / rng.uniform(3.5, 10)) | (disparity > 4)
    return np.where(lost, 0, 1 / disparity.clip(1e-3))
