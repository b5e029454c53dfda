"""Densifying a cloud."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike, fspath
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.cloud.boxes import NO_BOX, as_boxes, box_index
from pc_enhance.cloud.records import coordinates, with_generated
from pc_enhance.config import BackendName, UpsampleConfig
from pc_enhance.pipelines import recognition
from pc_enhance.pipelines.beam_search import Found
from pc_enhance.pipelines.between_beams import NOTHING, BetweenBeams
from pc_enhance.pipelines.cores import conduct
from pc_enhance.pipelines.loading import load_pipeline, model_names
from pc_enhance.pipelines.pace import OutOfTime, Pace, WholePace
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.without_beams import Densified, WithoutBeams

_log = logging.getLogger(__name__)


class _Declined(Exception):
    """No model suits the cloud. The message is the reason."""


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
        #: The model that was named, or under `auto` the one that is tried first.
        self.preferred = load_pipeline(model_names(self.config)[0], self.config)
        self.backend_name, self.precision = (
            self.preferred.backend.name,
            self.preferred.backend.precision,
        )
        #: Called before `auto` loads `surface`, which can mean compiling, or building an engine.
        self.on_loading: Callable[[], object] = lambda: None
        self._surface: WithoutBeams | None = None
        self._recognising, self._merging = WholePace(), Pace()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Every valid measured point, byte for byte and in order, then the generated points."""
        return self.run(points).points

    def run(
        self,
        points: np.ndarray,
        origin: Sequence[float] | None = None,
        boxes: ArrayLike | None = None,
        deadline_ms: float | None = None,
    ) -> Result:
        """The same, with what happened.

        `origin` overrides the configured one for this cloud. With `boxes` (M, 7), which are
        x y z length width height yaw in the cloud's frame, points are added inside them only.
        To return within `deadline_ms` it leaves out the farthest regions, then steps, then all.
        """
        watch = Stopwatch(deadline_ms)
        sensor = self.config if origin is None else UpsampleConfig.checked(origin=origin)
        cloud = SensorCloud.of(points, sensor.origin)
        boxes = None if boxes is None else as_boxes(boxes)
        watch.reserved_ms = self._merging.cost_ms(len(cloud.records))
        watch.lap("read")

        model, reason, (new, moved) = None, None, Densified(NOTHING)
        try:
            model, cloud, (new, moved) = self._densify(cloud, boxes, watch)
        except (_Declined, OutOfTime) as declined:
            reason = str(declined)
            watch.lap("beams")
        about_sensor = _about_sensor(boxes, cloud)
        object_id = np.full(len(new.source_index), NO_BOX, np.int32)
        if about_sensor is not None:
            object_id = box_index(new.xyz, about_sensor)
            inside = object_id != NO_BOX
            new, object_id = new.where(inside), object_id[inside]
        merged = with_generated(cloud.records, cloud.in_frame(new.xyz), new.source_index)
        for column, values in zip(coordinates(merged), cloud.in_frame(moved.xyz), strict=True):
            column[moved.source_index] = values
        self._merging.record(len(cloud.records) if model else 0, watch.lap("merge"))
        return Result(
            merged, len(cloud.records), new.source_index, object_id, model, reason, watch.timings()
        )

    def warm_up(self) -> None:
        """Run once on a made-up cloud, so that the first real one is no slower than the rest.

        Under `auto` this is a scan: `surface` is loaded by the first cloud that needs it.
        """
        columns = 32 if isinstance(self.preferred.pipeline, WithoutBeams) else 1800
        azimuth, slope = np.meshgrid(
            np.linspace(-3.14, 3.14, columns), np.linspace(-0.25, 0.25, 16)
        )
        wall = 10 * np.stack([np.cos(azimuth), np.sin(azimuth), slope], -1).reshape(-1, 3)
        self.run(wall, (0, 0, 0))

    def _densify(
        self, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch
    ) -> tuple[str, SensorCloud, Densified]:
        """The model's name, the cloud about the sensor that it took, and the new points."""
        if reason := recognition.why_degenerate(cloud):
            raise _Declined(reason)
        name, pipeline, backend = self.preferred
        if isinstance(pipeline, WithoutBeams):
            return name, cloud, pipeline(cloud, _about_sensor(boxes, cloud), watch)

        if done := conduct(
            backend.device, partial(self._between_beams, pipeline, cloud, boxes, watch)
        ):
            return name, *done
        surface = self._load_surface()
        watch.lap("beams")
        return "surface", cloud, surface(cloud, _about_sensor(boxes, cloud), watch)

    def _between_beams(
        self, pipeline: BetweenBeams, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch
    ) -> tuple[SensorCloud, Densified] | None:
        """None if the cloud is for `surface`."""
        find = partial(self._find_beams, pipeline, cloud, watch)
        found = self._recognising.run(watch, len(cloud.records), find)
        if isinstance(found, str):
            raise _Declined(found)
        if not found:
            return None
        return found.cloud, Densified(
            pipeline.densify(found, _about_sensor(boxes, found.cloud), watch)
        )

    def _find_beams(
        self, pipeline: BetweenBeams, cloud: SensorCloud, watch: Stopwatch
    ) -> Found | str | None:
        """Its beams; or why no model suits it; or None, for `surface`."""
        look = recognition.Look(cloud)
        if self.config.model != "auto":
            return pipeline.find(look, True, watch) or recognition.why_no_beams(cloud)
        if recognition.is_from_camera(cloud):
            return None
        return pipeline.find(look, False, watch) or look.why_not_a_surface()

    def _load_surface(self) -> WithoutBeams:
        if not self._surface:
            _log.info("model=auto takes surface for clouds without beams")
            self.on_loading()
            self._surface = cast(WithoutBeams, load_pipeline("surface", self.config).pipeline)
        return self._surface


def _about_sensor(boxes: np.ndarray | None, cloud: SensorCloud) -> np.ndarray | None:
    return None if boxes is None else boxes - np.r_[cloud.origin, np.zeros(4)]
