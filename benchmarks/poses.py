"""Quality and time on scans that are moved out of their sensor's frame, with no origin given.

python benchmarks/poses.py $PC_ENHANCE_DATA/bench/beams_kitti $PC_ENHANCE_DATA/bench/beams_other
"""

import argparse
from pathlib import Path

import numpy as np

from pc_enhance import Upsampler
from pc_enhance.cli.report import print_table
from pc_enhance.cloud.pose import Pose
from pc_enhance.evaluation.cases import load_cases

FRAMES = {
    "the sensor's": (0, 0, 0, 0, 0, 0),
    "0.2 m aside, 0.1 m up": (0.2, 0, 0.1, 0, 0, 0),
    "1.7 m up": (0, 0, 1.7, 0, 0, 0),
    "base_link, tilted by 2°": (1.2, -0.3, 1.8, 0, np.radians(2), 0),
    "world, tilted by 20°": (412_345, 5_123_456, 230, np.radians(20), 0, 2),
    "a camera's axes": (0, -0.1, -0.3, np.pi / 2, -np.pi / 2, 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="Benchmarks, or folders of full scans.")
    upsampler, rows = Upsampler(), []
    upsampler.warm_up()
    for path in parser.parse_args().paths:
        cases, clean = list(load_cases(path, 4)), None
        for name, origin in FRAMES.items():
            pose, figures = Pose.of(origin), []
            axes = np.eye(3) if pose.axes is None else pose.axes
            for case in cases:
                moved = case.given.astype(float)
                moved[:, :3] = moved[:, :3] @ axes.T + pose.position
                result = upsampler.run(moved)
                score = case.score((result.points[:, :3] - pose.position) @ axes)
                figures.append((score["f_score"], score["ghost_percent"], result.timings["total"]))
            f_score, ghosts, times = np.transpose(figures)
            clean = f_score if clean is None else clean
            cells = f_score.mean(), (clean - f_score).max(), ghosts.mean(), np.median(times)
            formats = ("{:.3f}", "{:.3f}", "{:.2f}", "{:.0f}")
            rows.append([path.name, name, *map(str.format, formats, cells)])
    print_table(["scans", "frame", "F-score", "worst loss", "ghosts, %", "ms"], rows)


if __name__ == "__main__":
    main()
