"""A balanced k-d tree in numba, whose leaves are laid out for vector instructions.

Searches compare 64-bit keys: a distance's bits above a point's index. Floats that are not
negative sort as their bits do, so one integer comparison orders by distance and breaks the tie.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

INDEX_MASK = 0xFFFFFFFF
#: Room for a depth-first walk of any tree of 2^31 points.
STACK_SIZE = 64


class Tree(NamedTuple):
    """Node 1 is the root, and node n has the children 2n and 2n + 1."""

    xyz: np.ndarray  #: (leaves, 3, leaf size)
    indices: np.ndarray  #: (leaves, leaf size): each point's place in the cloud
    sizes: np.ndarray  #: (leaves,): only the last can be short
    leaf: np.ndarray  #: (nodes,): the node's leaf, or -1
    box: np.ndarray  #: (nodes, 6): lowest x y z, then highest
    lowest_index: np.ndarray  #: (nodes,)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code on disk if any folder is writable."""
    try:
        return numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:
        return numba.njit(nogil=True)(function)


inlined: Any = numba.njit(inline="always")


@inlined
def length_bits(dx: float, dy: float, dz: float) -> np.int32:
    """The bits of a squared length. Without its sign, a NaN sorts last."""
    return np.int32(np.float32((dx * dx + dy * dy) + dz * dz).view(np.int32) & 0x7FFFFFFF)


@inlined
def box_bits(box: np.ndarray, node: int, x: float, y: float, z: float) -> np.int32:
    """A bound under the distances to a node's points. It is exact, as rounding keeps order."""
    return length_bits(
        min(max(x, box[node, 0]), box[node, 3]) - x,
        min(max(y, box[node, 1]), box[node, 4]) - y,
        min(max(z, box[node, 2]), box[node, 5]) - z,
    )


@compiled
def select(keys: np.ndarray, start: int, stop: int, place: int) -> None:
    """Reorder the distinct `keys[start:stop]` so that the smaller ones come before `place`."""
    state = 1
    while start < place < stop:
        # A pseudo-random pivot, since scan lines are full of patterns.
        state = state * 48271 % 2147483647
        chosen = start + state % (stop - start)
        pivot = keys[chosen]
        keys[chosen] = keys[stop - 1]
        split = start
        for i in range(start, stop - 1):
            key = keys[np.uint64(i)]
            keys[np.uint64(i)] = keys[np.uint64(split)]
            keys[np.uint64(split)] = key
            split += key < pivot
        keys[stop - 1] = keys[split]
        keys[split] = pivot
        if split < place:
            start = split + 1
        else:
            stop = split


@compiled
def build(points: np.ndarray, leaf_size: int) -> Tree:
    """Split (N, 3) float32 points at the median of their longest side, down to `leaf_size`."""
    count = len(points)
    leaves = (count + leaf_size - 1) // leaf_size
    nodes = 2
    while nodes < 2 * leaves:
        nodes *= 2
    xyz = np.empty((leaves, 3, leaf_size), np.float32)
    index = np.empty((leaves, leaf_size), np.int32)
    sizes = np.empty(leaves, np.int64)
    leaf = np.full(nodes, -1, np.int64)
    box = np.empty((nodes, 6), np.float32)
    lowest_index = np.empty(nodes, np.int64)

    keys = np.arange(count)
    spans = np.zeros((nodes, 2), np.int64)
    spans[1, 1] = leaves
    for node in range(1, nodes):
        first, last = spans[node, 0], spans[node, 1]
        if first == last:
            continue
        start, stop = first * leaf_size, min(last * leaf_size, count)
        lowest_index[node] = _enclose(points, keys[start:stop], box[node])
        if last - first == 1:
            leaf[node], sizes[first] = first, stop - start
            for slot in range(stop - start):
                index[first, slot] = keys[start + slot] & INDEX_MASK
                for axis in range(3):
                    xyz[first, axis, slot] = points[index[first, slot], axis]
        else:
            middle = (first + last) // 2
            _key_by_longest_side(points, keys[start:stop], box[node])
            select(keys, start, stop, middle * leaf_size)
            spans[2 * node, 0], spans[2 * node, 1] = first, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, last
    return Tree(xyz, index, sizes, leaf, box, lowest_index)


@compiled
def _enclose(points: np.ndarray, keys: np.ndarray, box: np.ndarray) -> int:
    x0 = y0 = z0 = np.float32(np.inf)
    x1 = y1 = z1 = np.float32(-np.inf)
    lowest = INDEX_MASK
    for key in keys:
        i = key & INDEX_MASK
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
        lowest = min(lowest, i)
    box[0], box[1], box[2], box[3], box[4], box[5] = x0, y0, z0, x1, y1, z1
    return lowest


@compiled
def _key_by_longest_side(points: np.ndarray, keys: np.ndarray, box: np.ndarray) -> None:
    axis = 0
    for other in range(1, 3):
        if box[other + 3] - box[other] > box[axis + 3] - box[axis]:
            axis = other
    for slot in range(len(keys)):
        i = keys[slot] & INDEX_MASK
        bits = np.int64(np.float32(points[i, axis]).view(np.int32))
        # Negative floats sort against their bits. Equal ones split by index, which lets a search
        # skip a heap of duplicates.
        keys[slot] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | i
