"""Draws docs/images/surface.png: a torus and a simulated depth frame, before and after."""

import sys

import numpy as np
from matplotlib.figure import Figure

from pc_enhance import Upsampler
from pc_enhance.cloud.records import measured
from pc_enhance.simulation.depth_camera import random_depth_frame


def torus(rng: np.random.Generator) -> np.ndarray:
    around, tube = rng.uniform(0, 2 * np.pi, (2, 2048))
    radius = 1 + 0.4 * np.cos(tube)
    x, y, z = radius * np.cos(around), radius * np.sin(around), 0.4 * np.sin(tube)
    return np.c_[x, 0.7 * y - 0.7 * z, 4 - 0.7 * y - 0.7 * z]


def main() -> None:
    rng = np.random.default_rng(3)
    frame = rng.permutation(measured(random_depth_frame(rng, [])))[:8192]
    figure, upsampler = Figure((12, 8), facecolor="#10141a"), Upsampler("surface")
    for row, cloud in zip(figure.subplots(2, 2), (torus(rng), frame), strict=True):
        for axes, points in zip(row, (cloud, upsampler(cloud)), strict=True):
            x, y, z = points[np.argsort(-points[:, 2])].T
            axes.scatter(x / z, -y / z, 2.5, 1 / z, cmap="turbo", lw=0)
            axes.set_title(f"{len(points):,} points", color="white")
            axes.set_aspect("equal")
            axes.axis("off")
    figure.tight_layout()
    figure.savefig(sys.argv[1], dpi=80)


if __name__ == "__main__":
    main()
