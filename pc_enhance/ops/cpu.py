"""The operators of `points` on the CPU, on as many threads as torch uses."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from pc_enhance.ops import cpu_sampling, cpu_search, kdtree

_SEARCH_LEAF = 32
#: So few queries do not pay for a tree.
_MOST_WITHOUT_TREE = 16
_SAMPLING_LEAF = 256
#: Sampling a smaller cloud is fastest as one leaf.
_SMALLEST_SAMPLING_TREE = 2048
#: Fewer points or queries than this do not pay for a thread.
_THREAD_SHARE = 2048


def farthest_points(indices: Tensor, points: Tensor, count: int) -> None:
    clouds, out = points.contiguous().numpy(), indices.numpy()
    size = clouds.shape[1]
    leaf_size = _SAMPLING_LEAF if size >= _SMALLEST_SAMPLING_TREE else size

    def sample(start: int, stop: int) -> None:
        for i in range(start, stop):
            cpu_sampling.sample(kdtree.build(clouds[i], leaf_size), clouds[i], out[i])

    _share_out(sample, len(clouds), size)


def nearest_neighbours(indices: Tensor, points: Tensor, queries: Tensor, count: int) -> None:
    _search(indices, points, queries, cpu_search.NO_BALL)


def ball_query(indices: Tensor, points: Tensor, queries: Tensor, count: int, radius: float) -> None:
    squared = torch.tensor(radius, dtype=torch.float32) ** 2
    _search(indices, points, queries, int(squared.view(torch.int32)))


def _search(indices: Tensor, points: Tensor, queries: Tensor, ball: int) -> None:
    clouds, targets = points.contiguous().numpy(), queries.contiguous().numpy()
    out = indices.numpy()
    per_cloud = targets.shape[1]
    leaf_size = _SEARCH_LEAF if per_cloud > _MOST_WITHOUT_TREE else clouds.shape[1]

    def search(start: int, stop: int) -> None:
        # Threads that share a cloud each build its tree, which takes no longer than waiting.
        for i in range(start // per_cloud, (stop - 1) // per_cloud + 1):
            rows = slice(max(start - i * per_cloud, 0), stop - i * per_cloud)
            tree = kdtree.build(clouds[i], leaf_size)
            cpu_search.search(tree, targets[i, rows], ball, out[i, rows])

    _share_out(search, len(clouds) * per_cloud, 1)


def _share_out(work: Callable[[int, int], None], items: int, item_size: int) -> None:
    # Not numba's own pools: some abort the process after a fork, or when two threads call them.
    threads = max(1, min(torch.get_num_threads(), items, items * item_size // _THREAD_SHARE))
    if threads == 1:
        return work(0, items)
    edges = [items * thread // threads for thread in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        others = pool.map(work, edges[1:-1], edges[2:])
        work(0, edges[1])
        list(others)
