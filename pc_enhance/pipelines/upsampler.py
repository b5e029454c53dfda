"""Densifying a cloud."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

import numpy as np

from pc_enhance.backends.select import open_backend
from pc_enhance.cloud.records import with_generated
from pc_enhance.config import BackendName, UpsampleConfig
from pc_enhance.models.graph import Graph
from pc_enhance.models.pufm.lidar_graph import LidarGraph
from pc_enhance.models.weights import load_model
from pc_enhance.pipelines.beams.polar import FARTHEST_M
from pc_enhance.pipelines.between_beams import NOTHING, BetweenBeams
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch


def load_graph(config: UpsampleConfig) -> Graph:
    net = load_model("lidar" if config.model == "auto" else config.model)
    return LidarGraph(net, config.ratio, config.steps)


class Upsampler:
    """Adds points to clouds, and leaves the measured ones as they are.

    `settings` are the other fields of `UpsampleConfig`. Use an instance from one thread at a time.
    """

    def __init__(
        self,
        model: str | PathLike[str] = "auto",
        ratio: int = 4,
        backend: BackendName = "auto",
        **settings: Any,
    ) -> None:
        model = fspath(model) if isinstance(model, PathLike) else model
        self.config = UpsampleConfig.checked(model=model, ratio=ratio, backend=backend, **settings)
        opened = open_backend(load_graph(self.config), self.config.backend, self.config.precision)
        self.backend_name, self.precision = opened.name, opened.precision
        self._lidar = BetweenBeams(opened, self.config)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Every valid measured point, byte for byte and in order, then the generated points."""
        return self.run(points).points

    def run(self, points: np.ndarray, origin: Sequence[float] | None = None) -> Result:
        """The same, with what happened. `origin` overrides the configured one for this cloud."""
        watch = Stopwatch()
        sensor = self.config if origin is None else UpsampleConfig.checked(origin=origin)
        cloud = SensorCloud.of(points, sensor.origin)
        watch.lap("read")

        new = self._lidar(cloud, watch)
        xyz, source_index = new or NOTHING
        placed = xyz + cloud.origin[:, None] if cloud.origin.any() else xyz
        merged = with_generated(cloud.records, placed, source_index)
        watch.lap("merge")
        return Result(
            points=merged,
            n_measured=len(cloud.records),
            source_index=source_index,
            object_id=np.full(len(source_index), -1, np.int32),
            model="lidar" if new else None,
            reason=None if new else _why_not(cloud),
            timings=watch.timings(),
        )

    def warm_up(self) -> None:
        """Run once on a made-up scan, so that the first real one is no slower than the rest."""
        azimuth, slope = np.meshgrid(np.linspace(-3.14, 3.14, 1800), np.linspace(-0.25, 0.25, 16))
        self.run(
            10 * np.stack([np.cos(azimuth), np.sin(azimuth), slope], -1).reshape(-1, 3), (0, 0, 0)
        )


def _why_not(cloud: SensorCloud) -> str:
    if len(cloud.records) < FEWEST_POINTS:
        return f"too few points to show a surface: fewer than {FEWEST_POINTS}"
    if np.median(np.abs(cloud.values[:2]).max(0)) > FARTHEST_M:
        return (
            f"most points are over {FARTHEST_M:.0f} m from the sensor: convert them to metres, "
            "or set origin to the sensor's place"
        )
    return (
        "no beams found: lidar needs three or more beams of one spinning sensor, with z along its "
        "axis; if the cloud is not in the sensor's frame, set origin"
    )
