"""Densifying a cloud."""

import logging
from collections.abc import Callable, Sequence
from os import PathLike, fspath
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.cloud.boxes import NO_BOX, as_boxes, box_index
from pc_enhance.cloud.records import coordinates, with_generated
from pc_enhance.config import BackendName, UpsampleConfig
from pc_enhance.pipelines import recognition
from pc_enhance.pipelines.between_beams import NOTHING, Generated
from pc_enhance.pipelines.cores import on_one_core
from pc_enhance.pipelines.loading import load_pipeline, model_names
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
        self._must_say = True
        #: After a cloud with beams, the next is searched in full at once.
        self._had_beams = False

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
        """
        watch = Stopwatch(deadline_ms)
        sensor = self.config if origin is None else UpsampleConfig.checked(origin=origin)
        cloud = SensorCloud.of(points, sensor.origin)
        about_sensor = None if boxes is None else as_boxes(boxes) - np.r_[cloud.origin, np.zeros(4)]
        watch.lap("read")

        model, reason, (new, moved) = None, None, Densified(NOTHING)
        try:
            model, (new, moved) = self._densify(cloud, about_sensor, watch)
        except _Declined as declined:
            reason = str(declined)
        object_id = np.full(len(new.source_index), NO_BOX, np.int32)
        if about_sensor is not None:
            object_id = box_index(new.xyz, about_sensor)
            inside = object_id != NO_BOX
            new, object_id = new.where(inside), object_id[inside]
        merged = with_generated(cloud.records, cloud.in_frame(new.xyz), new.source_index)
        for column, values in zip(coordinates(merged), cloud.in_frame(moved.xyz), strict=True):
            column[moved.source_index] = values
        watch.lap("merge")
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
    ) -> tuple[str, Densified]:
        if reason := recognition.why_degenerate(cloud):
            raise _Declined(reason)
        name, pipeline, _ = self.preferred
        if isinstance(pipeline, WithoutBeams):
            return name, pipeline(cloud, boxes, watch)

        def between_beams() -> Generated | None:
            new = pipeline(cloud, watch, boxes)
            self._had_beams = new is not None
            return new

        is_auto = self.config.model == "auto"
        is_camera = is_auto and recognition.is_from_camera(cloud)
        search = not is_camera and (
            not is_auto or self._had_beams or on_one_core(recognition.may_have_beams, cloud)
        )
        if search and (new := between_beams()):
            return name, Densified(new)
        if not is_auto:
            raise _Declined(recognition.why_no_beams(cloud))

        # First, because looking for scan lines compiles the point operators.
        surface = self._load_surface()
        if not is_camera and (reason := on_one_core(recognition.why_not_a_surface, cloud)):
            # The quick look may have missed beams, and nothing else will use the frame's time.
            if not search and (new := between_beams()):
                return name, Densified(new)
            raise _Declined(reason)
        if self._must_say:
            _log.info("model=auto takes surface for clouds without beams")
            self._must_say = False
        watch.lap("beams")
        return "surface", surface(cloud, boxes, watch)

    def _load_surface(self) -> WithoutBeams:
        if not self._surface:
            self.on_loading()
            self._surface = cast(WithoutBeams, load_pipeline("surface", self.config).pipeline)
        return self._surface
