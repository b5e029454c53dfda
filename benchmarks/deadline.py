"""How often the library meets a deadline of half its usual time, and with how many new points.

python benchmarks/deadline.py $PC_ENHANCE_DATA/bench/beams_kitti/input
"""

import argparse
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from pc_enhance import Upsampler
from pc_enhance.cli.report import print_table
from pc_enhance.io.files import point_files, read_points


def measure(clouds: list[np.ndarray], frames: int, budget: str) -> list[str]:
    upsampler = Upsampler(budget=budget)

    def run(count: int, deadline_ms: float | None) -> np.ndarray:
        results = (upsampler.run(c, deadline_ms=deadline_ms) for c in islice(cycle(clouds), count))
        return np.array([(r.timings["total"], len(r.generated)) for r in results]).T

    _, usual_points = run(len(clouds), None)
    usual_ms = float(np.median(run(20, None)[0]))
    times, points = run(frames, usual_ms / 2)
    share, in_time = points / np.resize(usual_points, frames), times <= usual_ms / 2
    percents = in_time.mean(), np.mean(in_time & (share >= 0.3)), np.median(share)
    return [f"{usual_ms:.1f}", f"{np.median(times):.1f}", *(f"{100 * p:.1f}" for p in percents)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="Clouds, or folders of them.")
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--budget", default="live")
    args, rows = parser.parse_args(), []
    for path in args.paths:
        clouds = [read_points(file) for file in point_files(path)[:10]]
        rows.append([str(path), *measure(clouds, args.frames, args.budget)])
    columns = ["usual, ms", "with it, ms", "in time, %", "and with 30% of points, %", "points, %"]
    print_table(["input", *columns], rows)


if __name__ == "__main__":
    main()
