"""Pictures of clouds: before and after, or any layers of coloured points."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from pc_enhance.evaluation.camera import Camera
from pc_enhance.io.atomic import replacing

BACKGROUND, MEASURED = "#10141a", "#ffffff"
_HALF_WIDTH, _HALF_HEIGHT = 0.56, 0.36


class Layer(NamedTuple):
    xyz: np.ndarray
    #: One colour, or (N, 3) from 0 to 1.
    colour: str | np.ndarray = MEASURED
    size: float = 1.0


#: A title, and layers from the lowest.
Panel = tuple[str, Sequence[Layer]]


def by_height(xyz: np.ndarray, measured_xyz: np.ndarray, camera: Camera) -> np.ndarray:
    """Colours (N, 3) over the heights of the measured points."""
    heights = measured_xyz @ camera.up if len(measured_xyz) else np.zeros(1)
    low, high = np.percentile(heights, [5, 99])
    share = (xyz @ camera.up - low) / (high - low or 1)
    return colormaps["turbo"](0.16 + 0.74 * share.clip(-0.1, 1.1))[:, :3]


def before_after(measured_xyz: np.ndarray, new_xyz: np.ndarray, camera: Camera) -> list[Panel]:
    """Measured points in white, and generated ones coloured by height."""
    measured, new = Layer(measured_xyz), Layer(new_xyz, by_height(new_xyz, measured_xyz, camera))
    return [
        (f"measured: {len(measured_xyz):,} points", [measured]),
        (f"with {len(new_xyz):,} new points", [new, measured]),
    ]


class Shown(NamedTuple):
    name: str
    measured: np.ndarray  # (N, 3)
    generated: np.ndarray
    #: Why no model ran.
    reason: str | None

    def save(self, path: Path) -> None:
        """Before and after; or, if nothing was generated, the measured points by height."""
        camera = Camera.facing(self.measured, self.generated)
        panels = before_after(self.measured, self.generated, camera)
        if not len(self.generated):
            colours = by_height(self.measured, self.measured, camera)
            panels = [(panels[0][0], [Layer(self.measured, colours)])]
        with replacing(path) as partial:
            draw(panels, camera).savefig(partial)


def save_before_after(
    measured_xyz: np.ndarray, generated_xyz: np.ndarray, path: Path | str
) -> None:
    Shown("", measured_xyz, generated_xyz, None).save(Path(path))


def draw(panels: Sequence[Panel], camera: Camera) -> Figure:
    """Side by side."""
    count = len(panels)
    figure = Figure((8 * count, 8 * _HALF_HEIGHT / _HALF_WIDTH), 110, facecolor=BACKGROUND)
    for place, (title, layers) in enumerate(panels):
        axes = figure.add_axes(((place + 0.008) / count, 0, 0.984 / count, 1))
        seen = [_in_view(layer, camera) for layer in layers]
        # The more points the top layer has, the smaller the dots, or it would hide the rest.
        area = np.clip(11_000 / max(len(seen[-1][0]), 1), 0.35, 4)
        for layer, (u, v, colours) in zip(layers, seen, strict=True):
            axes.scatter(u, v, layer.size * area, colours, lw=0)
        axes.set(xlim=(-_HALF_WIDTH, _HALF_WIDTH), ylim=(-_HALF_HEIGHT, _HALF_HEIGHT))
        style = {"color": MEASURED, "size": 17, "backgroundcolor": BACKGROUND}
        axes.text(0.02, 0.94, title, style, transform=axes.transAxes)
        axes.axis("off")
    return figure


def _in_view(layer: Layer, camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Image x and y, and colours, farthest first."""
    u, v, depth = camera.project(layer.xyz)
    seen = (depth > camera.near) & (np.abs(u) < _HALF_WIDTH) & (np.abs(v) < _HALF_HEIGHT)
    rows = np.flatnonzero(seen)[np.argsort(-depth[seen])]
    colour = layer.colour
    return u[rows], v[rows], np.array([to_rgb(colour)]) if isinstance(colour, str) else colour[rows]
