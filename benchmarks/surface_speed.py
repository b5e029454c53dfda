"""Times `surface` against its goals: on objects of 2,048 to 300k points, and on live frames."""

import argparse
import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np
from gpu_shapes import ball

from pc_enhance import Upsampler
from pc_enhance.cli.report import print_table
from pc_enhance.cloud.records import measured, xyz_of
from pc_enhance.evaluation.yardstick import YARDSTICK_SCAN, times_ms, yardstick_ms
from pc_enhance.io.depth import read_depth
from pc_enhance.io.files import read_points
from pc_enhance.training.sources import read_scan

#: Yardsticks for 2,048 points, and for any frame under the live budget.
OBJECT_GOAL, FRAME_GOAL = 1.0, 1.5
MEMORY_GOAL_MB = 2000
#: How much longer a point may take in a large cloud than in the smallest.
LINEAR = 1.25
NODE_FRAMES, NODE_RATE_HZ = 25, 5


def frames(root: Path) -> dict[str, np.ndarray]:
    xyz = read_depth(root / "rgbd/realsense_uoc/000008_depth.png")
    coloured = np.zeros(xyz.shape[:2], [(name, "<f4") for name in ("x", "y", "z", "rgb")])
    coloured["x"], coloured["y"], coloured["z"] = xyz.transpose(2, 0, 1)
    return {
        "640 x 480, organized": coloured,
        "640 x 480, unorganized": measured(coloured),
        "Livox": read_scan(root / "lidar/livox/g3reg_source.pcd"),
        "HDL-64E": read_points(root / YARDSTICK_SCAN),
        "VLS-128": read_scan(root / "lidar/velodyne/nebula_vls128.pcd"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_root", type=Path, help="Holds kitti/val, lidar and rgbd.")
    parser.add_argument("--node", action="store_true", help="Time the frames through the node too.")
    args = parser.parse_args()
    yardstick = yardstick_ms(xyz_of(read_points(args.data_root / YARDSTICK_SCAN)))
    rows, met = [], []

    def report(name: str, new: int, times: np.ndarray, goal: float) -> float:
        median = float(np.median(times))
        met.append(median <= goal * yardstick)
        figures = [f"{new:,}", f"{median:.0f}", f"{median / yardstick:.2f}"]
        rows.append([name, *figures, "met" if met[-1] else "MISSED"])
        return median / yardstick

    whole, live = Upsampler(), Upsampler(budget="live")
    each = (
        report("2,048 points", 3 * 2048, times_ms(partial(whole, ball(2048)), 15), OBJECT_GOAL)
        / 2048
    )
    for count in (30_000, 300_000):
        times = times_ms(partial(whole, ball(count)), 1)
        report(f"{count:,} points", 3 * count, times, LINEAR * each * count)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    for name, frame in frames(args.data_root).items():
        new = len(live.run(frame).generated)
        report(name, new, times_ms(partial(live, frame), 9), FRAME_GOAL)
        if args.node:
            from pc_enhance.ros.harness.measure import measure_node

            found = measure_node([frame], NODE_FRAMES, NODE_RATE_HZ)
            report(f"{name}, node", new, found.latencies_ms, FRAME_GOAL)
            print(
                f"{name}: {found.lost} lost, first output after {found.startup_s:.1f} s, "
                f"{found.resident_mb:.0f} MB"
            )
    print_table(["input", "new points", "median, ms", "yardsticks", "goal"], rows)
    print(f"\nYardstick: {yardstick:.0f} ms. Peak memory on the objects: {peak:.0f} MB.")
    return int(not all(met) or peak > MEMORY_GOAL_MB)


if __name__ == "__main__":
    sys.exit(main())
