"""Draws the vehicles of labelled KITTI scans, before and after completion."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pc_enhance import Completer
from pc_enhance.cloud.boxes import box_index
from pc_enhance.cloud.records import xyz_of
from pc_enhance.io.boxes import read_boxes
from pc_enhance.io.files import read_points

BACKGROUND, PITCH = "#10141a", np.radians(18)


def project(xyz: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Image x, y and height, farthest first, from a corner of the box. A truck is shrunk."""
    turn = box[6] + np.radians(60)
    x, y, z = (xyz - box[:3]).T * min(1, 2 / box[5])
    depth, across = x * np.cos(turn) + y * np.sin(turn), x * np.sin(turn) - y * np.cos(turn)
    return np.stack([across, z * np.cos(PITCH) + depth * np.sin(PITCH), z])[:, np.argsort(-depth)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("scans", type=Path, nargs="+", help="SPLIT/velodyne/NAME.bin")
    parser.add_argument("--model", default="vehicle")
    args = parser.parse_args()
    completer, cars = Completer(args.model), []
    for scan in args.scans:
        labels = read_boxes(scan.parents[1] / "label_2" / f"{scan.stem}.txt")
        result = completer.run(read_points(scan), boxes=labels.array, classes=labels.classes)
        given, new = np.split(xyz_of(result.points), [result.n_measured])
        owner = box_index(given.T, labels.array + np.array([0, 0, 0.15, 0.2, 0.2, 0, 0]))
        for number in np.unique(result.object_id):
            own = given[owner == number], new[result.object_id == number]
            cars.append([project(xyz, labels.array[number]) for xyz in own])

    figure = Figure((3.2 * len(cars), 4.2), facecolor=BACKGROUND)
    grid = figure.subplots(2, len(cars), squeeze=False)
    for (before, after), (given, new) in zip(grid.T, cars, strict=True):
        after.scatter(*new[:2], 2.5, new[2], cmap="turbo", vmin=-1.1, vmax=1.1, lw=0)
        for axes in (before, after):
            axes.scatter(*given[:2], 3, "white", lw=0)
            axes.set(xlim=(-2.7, 2.7), ylim=(-1.6, 1.6), aspect=1)
            axes.axis("off")
        before.set_title(f"{given.shape[1]:,} returns", color="white", y=0.9)
    figure.subplots_adjust(0, 0, 1, 1, 0, 0)
    figure.savefig(args.output, dpi=110)


if __name__ == "__main__":
    main()
