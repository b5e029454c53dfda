"""Times the point operators beside the libraries that are installed, in one run."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pc_enhance.ops.points import ball_query, farthest_points, nearest_neighbours

NEIGHBOURS = 16
Call = Callable[[], object]
#: What is timed, this project's call, and each rival's calls by name.
Case = tuple[str, Call, dict[str, Call]]


def optional(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        print(f"{module} is not installed, and is left out")
        return None


def milliseconds(call: Call, device: str, seconds: float) -> float:
    """The median over about `seconds`, after one call to warm up."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < seconds:
        wait()
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def cpu_cases(scan: np.ndarray, threads: int) -> Iterator[Case]:
    from scipy.spatial import cKDTree

    fpsample, pykdtree = optional("fpsample"), optional("pykdtree.kdtree")
    pool = ThreadPoolExecutor(threads)

    def rivals(clouds: np.ndarray, calls: dict[str, Callable]) -> dict[str, Call]:
        """Each call on one cloud after another, and on several at once."""
        ways: dict[str, Callable] = {"": map}
        if len(clouds) > 1:
            ways[", in a thread pool"] = pool.map
        return {
            name + way: partial(lambda each, call: list(each(call, clouds)), each, call)
            for (name, call), (way, each) in product(calls.items(), ways.items())
        }

    # Patches of the scan, scaled to the unit sphere as a network takes them.
    whole = torch.from_numpy(scan)[None]
    centres = whole[:, farthest_points(whole, 32)[0]]
    patches = whole[0, nearest_neighbours(whole, centres, 1024)[0]]
    patches -= patches.mean(1, keepdim=True)
    patches /= patches.norm(dim=2).amax(1)[:, None, None]

    for points, depths, radius in ((patches, (2, 3, 4, 5), 0.1), (whole, (5, 7, 9), 0.2)):
        clouds, count = points.numpy(), points.shape[1] // 4
        size = f"{len(points)} x {points.shape[1]:,}"
        samplers: dict[str, Callable] = {
            f"fpsample, height {depth}": partial(
                fpsample.bucket_fps_kdline_sampling, n_samples=count, h=depth, start_idx=0
            )
            for depth in (depths if fpsample else ())
        }
        yield (
            f"FPS, {size} to {count:,}",
            partial(farthest_points, points, count),
            rivals(clouds, samplers),
        )

        searches = {"cKDTree": lambda x: cKDTree(x).query(x, NEIGHBOURS, workers=threads)}
        if pykdtree:
            searches["pykdtree"] = lambda x: pykdtree.KDTree(x).query(x, NEIGHBOURS)
        yield (
            f"{NEIGHBOURS}-NN, {size}",
            partial(nearest_neighbours, points, points, NEIGHBOURS),
            rivals(clouds, searches),
        )

        def balls(x: np.ndarray, radius: float = radius) -> object:
            return cKDTree(x).query_ball_point(x[::4], radius, workers=threads, return_sorted=True)

        yield (
            f"Ball of {radius}, {size}, every 4th",
            partial(ball_query, points, points[:, ::4], 32, radius),
            rivals(clouds, {"cKDTree": balls}),
        )


def cuda_cases() -> Iterator[Case]:
    # The extension of the PUFM authors' repository, if you have built it.
    pointops = optional("pointops_cuda")

    def pointops_sampling(points: Tensor, count: int) -> None:
        batch, size, _ = points.shape
        indices = points.new_empty((batch, count), dtype=torch.int32)
        gaps = points.new_full((batch, size), 1e10)
        pointops.furthestsampling_cuda(batch, size, count, points, gaps, indices)

    def pointops_search(points: Tensor) -> None:
        batch, size, _ = points.shape
        distances = points.new_empty((batch, size, NEIGHBOURS))
        indices = torch.empty_like(distances, dtype=torch.int32)
        pointops.knnquery_heap_cuda(
            batch, size, size, NEIGHBOURS, points, points, indices, distances
        )

    def cdist_search(points: Tensor) -> None:
        # At most 1 GiB of distances at a time.
        for part in points.split(max(1, 2**28 // points.shape[1] ** 2)):
            torch.cdist(part, part).topk(NEIGHBOURS, largest=False)

    random = torch.Generator().manual_seed(0)
    for batch, size in product((1, 32, 512), (256, 1024, 2048, 8192)):
        points, count = torch.rand(batch, size, 3, generator=random).cuda(), size // 4
        samplers: dict[str, Call] = {}
        searches: dict[str, Call] = {"cdist and topk": partial(cdist_search, points)}
        if pointops:
            samplers["pointops"] = partial(pointops_sampling, points, count)
            searches["pointops"] = partial(pointops_search, points)
        label = f"{batch} x {size:,}"
        yield f"FPS, {label} to {count:,}", partial(farthest_points, points, count), samplers
        search = partial(nearest_neighbours, points, points, NEIGHBOURS)
        yield f"{NEIGHBOURS}-NN, {label}", search, searches


def read_scan(path: Path | None) -> np.ndarray:
    if path:
        return np.fromfile(path, np.float32).reshape(-1, 4)[:, :3].copy()
    from pc_enhance.simulation.room import room_scan

    scan = room_scan(64, 1875)
    return np.stack([scan[axis] for axis in "xyz"], 1)


def main() -> None:
    from threadpoolctl import threadpool_limits

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--scan", type=Path, help="A KITTI .bin; by default, a simulated room.")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.4, help="Spent on each timing.")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU")

    torch.set_num_threads(args.threads)
    on_cpu = args.device == "cpu"
    cases = list(cpu_cases(read_scan(args.scan), args.threads) if on_cpu else cuda_cases())
    print(f"{'':<40}{'ms':>9}{'rival ms':>10}{'ratio':>7}  fastest rival")
    with threadpool_limits(args.threads):
        for label, ours, rivals in cases:
            own = milliseconds(ours, args.device, args.seconds)
            row = f"{label:<40}{own:>9.3f}"
            if rivals:
                best, name = min(
                    (milliseconds(call, args.device, args.seconds), name)
                    for name, call in rivals.items()
                )
                row += f"{best:>10.3f}{best / own:>7.1f}  {name}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
