"""A before-and-after picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pc_enhance.io.atomic import replacing

_BACKGROUND, _MEASURED = "#10141a", "#ffffff"
#: A camera behind and above the sensor, looking along x.
_EYE, _PITCH = np.array([-7.0, 0.0, 4.5]), np.radians(19)
_HALF_WIDTH, _HALF_HEIGHT = 0.56, 0.36


def save_before_after(
    measured_xyz: np.ndarray, generated_xyz: np.ndarray, path: Path | str
) -> None:
    """Two views of one scan: measured points in white, and generated ones coloured by height."""
    figure = Figure((16, 8 * _HALF_HEIGHT / _HALF_WIDTH), facecolor=_BACKGROUND)
    titles = (
        f"measured: {len(measured_xyz):,} points",
        f"densified: {len(measured_xyz) + len(generated_xyz):,} points",
    )
    floor = np.percentile(measured_xyz[:, 2], 10) if len(measured_xyz) else 0.0
    for side, title in enumerate(titles):
        axes = figure.add_axes((0.503 * side, 0, 0.497, 1))
        if side:
            u, v, z = _project(generated_xyz)
            axes.scatter(u, v, 1.5, z, cmap="turbo", vmin=floor - 0.7, vmax=floor + 3.3, lw=0)
        u, v, _ = _project(measured_xyz)
        axes.scatter(u, v, 1.5, _MEASURED, lw=0)
        axes.set(xlim=(-_HALF_WIDTH, _HALF_WIDTH), ylim=(-_HALF_HEIGHT, _HALF_HEIGHT))
        axes.text(
            0.02,
            0.94,
            title,
            color=_MEASURED,
            size=17,
            transform=axes.transAxes,
            backgroundcolor=_BACKGROUND,
        )
        axes.axis("off")
    with replacing(Path(path)) as partial:
        figure.savefig(partial, dpi=110)


def _project(xyz: np.ndarray) -> np.ndarray:
    """Image x and y, and height, of the points in front of the sensor, farthest first."""
    xyz = xyz[xyz[:, 0] > 0]
    xyz = xyz[np.argsort(-xyz[:, 0])]
    x, y, z = (xyz - _EYE).T
    ahead = np.maximum(x * np.cos(_PITCH) - z * np.sin(_PITCH), 1e-3)
    return np.stack([-y / ahead, (x * np.sin(_PITCH) + z * np.cos(_PITCH)) / ahead, xyz[:, 2]])
