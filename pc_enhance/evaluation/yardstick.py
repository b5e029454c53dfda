"""Timing, and the yardstick that makes times comparable between machines."""

import math
from collections.abc import Callable
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

#: The scan that defines the yardstick, under PC_ENHANCE_DATA.
YARDSTICK_SCAN = "kitti/val/velodyne/000019.bin"


def times_ms(
    function: Callable[[], object], repeats: int, warm_ups: int = 2, seconds: float = math.inf
) -> np.ndarray:
    """No further run starts once they have taken `seconds`."""
    for _ in range(warm_ups):
        function()
    times, end = [], perf_counter() + seconds
    for _ in range(repeats):
        start = perf_counter()
        function()
        times.append(1e3 * (perf_counter() - start))
        if perf_counter() > end:
            break
    return np.array(times)


def yardstick_ms(scan_xyz: np.ndarray, repeats: int = 15) -> float:
    """pykdtree building a tree and finding each point's 16 neighbours, on two threads."""
    from pykdtree.kdtree import KDTree

    xyz = np.ascontiguousarray(scan_xyz, np.float32)
    with threadpool_limits(2):
        return float(np.median(times_ms(lambda: KDTree(xyz).query(xyz, 16), repeats)))
