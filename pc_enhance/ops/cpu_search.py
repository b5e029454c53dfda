"""Nearest neighbours and ball query in numba: both want the points with the smallest keys.

For neighbours the key is (distance, index). In a ball it is the index alone.
"""

import numpy as np

from pc_enhance.ops.kdtree import (
    INDEX_MASK,
    STACK_SIZE,
    Tree,
    box_bits,
    compiled,
    inlined,
    length_bits,
    select,
)

#: The `ball` of a search for nearest neighbours.
NO_BALL = -1
_NO_KEY = 2**63 - 1
#: Up to here, counting each key's rank beats a sort, whose branches cannot be predicted.
_MOST_RANKED = 128


@compiled
def search(tree: Tree, queries: np.ndarray, ball: int, indices: np.ndarray) -> None:
    """Fill (M, count) `indices`. `ball` is the bits of the squared radius, or NO_BALL."""
    xyz, index, sizes, leaf, box, lowest_index = tree
    count, leaf_size = indices.shape[1], index.shape[1]
    keys = np.empty(2 * count + leaf_size + 32, np.int64)
    spare = np.empty_like(keys)
    leaf_keys = np.empty(leaf_size, np.int64)
    nodes, bounds = np.empty(STACK_SIZE, np.int64), np.empty(STACK_SIZE, np.int64)

    for query in range(len(queries)):
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        found, limit = 0, _NO_KEY
        nodes[0], bounds[0], depth = 1, 0, 1
        while depth:
            depth -= 1
            node, bound = nodes[depth], bounds[depth]
            while bound < limit and leaf[node] < 0:
                node *= 2
                left = _key(box_bits(box, node, x, y, z), lowest_index[node], ball)
                right = _key(box_bits(box, node + 1, x, y, z), lowest_index[node + 1], ball)
                nodes[depth], bounds[depth] = node + (left < right), max(left, right)
                depth += bounds[depth] < limit
                node, bound = node + (left >= right), min(left, right)
            if bound >= limit:
                continue

            at = leaf[node]
            for slot in range(sizes[at]):
                bits = length_bits(xyz[at, 0, slot] - x, xyz[at, 1, slot] - y, xyz[at, 2, slot] - z)
                leaf_keys[slot] = _key(bits, index[at, slot], ball)
            if count == 1:  # A minimum is vectorised, and needs no list.
                for slot in range(sizes[at]):
                    limit = min(limit, leaf_keys[slot])
                keys[0], found = limit, int(limit != _NO_KEY)
                continue
            for slot in range(sizes[at]):
                keys[np.uint64(found)] = leaf_keys[slot]
                found += leaf_keys[slot] < limit
            if found >= (count if limit == _NO_KEY else 2 * count):
                _keep_smallest(keys, spare, found, count)
                found, limit = count, keys[count - 1]

        _keep_smallest(keys, spare, found, count)
        for place in range(count):
            indices[query, place] = keys[place if place < found else 0] & INDEX_MASK if found else 0


@inlined
def _key(bits: int, index: int, ball: int) -> np.int64 | int:
    if ball == NO_BALL:
        return np.int64(bits) << 32 | index
    return np.int64(index) if bits < ball else _NO_KEY


@compiled
def _keep_smallest(keys: np.ndarray, spare: np.ndarray, found: int, count: int) -> None:
    """Bring the `count` smallest of `keys[:found]` to the front, in order."""
    if found > _MOST_RANKED:
        select(keys, 0, found, count)
        found = min(found, count)
    if found > _MOST_RANKED:
        keys[:found].sort()
        return
    padded = (found + 31) // 32 * 32
    for slot in range(padded):
        spare[slot] = keys[slot] if slot < found else _NO_KEY
    for slot in range(found):
        key, rank = spare[slot], 0
        for other in range(padded):
            rank += spare[other] < key
        keys[np.uint64(rank)] = key
