"""Times `vehicle` and the paper's PointCFormer, and compares `vehicle` with the CPU's."""

import argparse
import sys
from functools import partial

import numpy as np
import torch
from scipy.spatial import cKDTree

from pc_enhance import Completer
from pc_enhance.backends.select import open_backend
from pc_enhance.evaluation.yardstick import times_ms
from pc_enhance.models.pointcformer.config import PCN
from pc_enhance.models.pointcformer.graph import CompletionGraph
from pc_enhance.models.pointcformer.network import PointCFormer

VEHICLES, TOLERANCE_M = 32, 0.02


def car_park() -> tuple[np.ndarray, np.ndarray]:
    """120k points and their boxes: the near halves of eggs, which need no ray caster."""
    rng, turns = np.random.default_rng(0), np.arange(VEHICLES)
    centres = (10 + turns) * np.array([np.cos(2.4 * turns), np.sin(2.4 * turns), 0 * turns])
    centres[2] = -1
    shell = rng.normal(size=(VEHICLES, 600, 3))
    shell *= -np.sign(shell @ centres.T[:, :, None]) / np.linalg.norm(shell, axis=2, keepdims=True)
    cars = (shell * [2.2, 0.9, 0.75] + centres.T[:, None]).reshape(-1, 3)
    road = rng.uniform([-50, -50, -1.76], [50, 50, -1.74], (120_000 - len(cars), 3))
    boxes = np.c_[centres.T, np.tile([4.4, 1.8, 1.5, 0], (VEHICLES, 1))]
    return np.r_[cars, road].astype(np.float32), boxes


def time_vehicles(backend: str, repeats: int) -> bool:
    points, boxes = car_park()
    expected = Completer(backend="cpu", precision="float32", check=False).run(points, boxes=boxes)
    completer = Completer(backend=backend, check=False)
    found = completer.run(points, boxes=boxes)
    error = np.median(cKDTree(expected.generated).query(found.generated)[0])
    median = np.median(times_ms(partial(completer, points, boxes), repeats))
    print(
        f"vehicle       {backend:<9}{median:9.2f} ms for {VEHICLES}, host array to host array "
        f"(goal on an H100: 3 ms), {100 * error:.2f} cm from the CPU's"
    )
    return bool(error <= TOLERANCE_M)


def time_paper(name: str, repeats: int) -> None:
    """Untrained, since the time hardly depends on the weights. Opening a GPU back end checks it."""
    torch.manual_seed(0)
    graph = CompletionGraph(PointCFormer(PCN))
    backend = open_backend(graph, name, "auto")
    batch = graph.cpu_chunk if name == "cpu" else graph.buckets[-1]
    inputs = graph.example_inputs(batch)
    median = np.median(times_ms(lambda: backend.download(backend(inputs)["dense"]), repeats))
    rate = 1e3 * batch / median
    print(f"pointcformer  {name:<9}{rate:9.1f} clouds a second (goal on an H100: 1,000)")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="+", metavar="BACKEND")
    parser.add_argument("--repeats", type=int, default=50)
    args = parser.parse_args()
    agree = True
    for backend in args.backends:
        agree &= time_vehicles(backend, args.repeats)
        time_paper(backend, args.repeats)
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
