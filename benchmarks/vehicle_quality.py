"""Scores `vehicle` on the two car benchmarks, and the proposer on labelled KITTI scans."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from pc_enhance import Completer, Upsampler
from pc_enhance.cli.report import print_table
from pc_enhance.cloud.records import xyz_of
from pc_enhance.evaluation.cases import read_truth, thin
from pc_enhance.evaluation.proposals import count_outcomes
from pc_enhance.evaluation.vehicles import score_vehicles
from pc_enhance.io.boxes import read_boxes
from pc_enhance.io.files import point_files, read_points
from pc_enhance.io.kitti.calibration import read_calibration

COUNTS = (
    "vehicles",
    "proposed vehicles",
    "proposed falsely",
    "completed vehicles",
    "completed falsely",
)


def in_boxes(completer: Completer, benchmark: Path) -> None:
    rows = []
    for file in point_files(benchmark / "input"):
        boxes = read_boxes(benchmark / "boxes" / f"{file.stem}.txt")
        result = completer.run(read_points(file), boxes=boxes.array, classes=boxes.classes)
        given, new = np.split(xyz_of(result.points), [result.n_measured])
        rows += score_vehicles(given, new, read_truth(benchmark / "truth" / f"{file.stem}.npz"))
    means = (f"{name} {np.mean([row[name] for row in rows]):.3f}" for name in rows[0])
    print(f"{benchmark.name}, {len(rows)} vehicles: {', '.join(means)}\n")


def without_boxes(completer: Completer, split: Path) -> None:
    upsampler, totals = Upsampler("lidar"), {}
    for file in point_files(split / "velodyne"):
        full = read_points(file)
        labels = read_boxes(split / "label_2" / f"{file.stem}.txt")
        calibration = read_calibration(split / "calib" / f"{file.stem}.txt")
        sparse = thin(file.name, full, 4).given
        for name, scan in (("16", sparse), ("16, densified", upsampler(sparse)), ("64", full)):
            counts = count_outcomes(completer.run(scan), full, labels, calibration)
            totals.setdefault(name, Counter()).update(counts)
    rows = [[beams, *(str(total[name]) for name in COUNTS)] for beams, total in totals.items()]
    print_table([f"{split.name}: beams", *COUNTS], rows)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with bench/ and kitti/.")
    parser.add_argument("--model", default="vehicle")
    args = parser.parse_args()
    completer = Completer(args.model)
    for name in ("cars", "real_cars"):
        in_boxes(completer, args.data / "bench" / name)
    for name in ("val", "train"):
        without_boxes(completer, args.data / "kitti" / name)


if __name__ == "__main__":
    main()
