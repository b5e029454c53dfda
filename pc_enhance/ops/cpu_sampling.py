"""Exact farthest-point sampling in numba. Each sample visits only the leaves that it can change."""

import numpy as np

from pc_enhance.ops.kdtree import (
    INDEX_MASK,
    STACK_SIZE,
    Tree,
    box_bits,
    compiled,
    inlined,
    length_bits,
)

_INFINITE_GAP = 0x7F800000
_TAKEN = -1


@compiled
def sample(tree: Tree, points: np.ndarray, indices: np.ndarray) -> None:
    """Fill `indices` with the samples of `points`, which `tree` holds."""
    xyz, index, sizes, leaf, box, _ = tree
    # Each point's distance from the samples, as bits; and each node's largest, as a key.
    gaps = np.full(index.shape, _INFINITE_GAP, np.int32)
    farthest = np.empty(len(leaf), np.int64)
    stack = np.empty(2 * STACK_SIZE, np.int64)

    indices[:] = 0
    for step in range(1, min(len(indices), len(points))):
        latest = indices[step - 1]
        x, y, z = points[latest, 0], points[latest, 1], points[latest, 2]
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if node < 0:  # Both children are up to date.
                farthest[-node] = max(farthest[-2 * node], farthest[-2 * node + 1])
            elif (
                step > 1
                and box_bits(box, node, x, y, z) >= farthest[node] >> 32
                and INDEX_MASK - (farthest[node] & INDEX_MASK) != latest
            ):
                continue
            elif leaf[node] < 0:
                stack[depth], stack[depth + 1], stack[depth + 2] = -node, 2 * node, 2 * node + 1
                depth += 3
            else:
                farthest[node] = _narrow(xyz, index, gaps, leaf[node], sizes, latest, x, y, z)
        indices[step] = INDEX_MASK - (farthest[1] & INDEX_MASK)


@inlined
def _narrow(
    xyz: np.ndarray,
    index: np.ndarray,
    gaps: np.ndarray,
    leaf: int,
    sizes: np.ndarray,
    latest: int,
    x: float,
    y: float,
    z: float,
) -> np.signedinteger:
    # Two passes of 32-bit integers, which every CPU can vectorise.
    widest = np.int32(_TAKEN)
    for slot in range(sizes[leaf]):
        bits = length_bits(xyz[leaf, 0, slot] - x, xyz[leaf, 1, slot] - y, xyz[leaf, 2, slot] - z)
        gap = min(gaps[leaf, slot], bits)
        gap = np.int32(_TAKEN) if index[leaf, slot] == np.int32(latest) else gap
        gaps[leaf, slot] = gap
        widest = max(widest, gap)
    last = np.int32(0x7FFFFFFF)
    lowest = last
    for slot in range(sizes[leaf]):
        candidate = index[leaf, slot]
        lowest = min(lowest, candidate if gaps[leaf, slot] == widest else last)
    return np.int64(widest) << 32 | INDEX_MASK - lowest
