"""Densifying a cloud."""

from collections.abc import Callable, Sequence
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.cloud.boxes import NO_BOX, as_boxes, box_index
from pc_enhance.config import BackendName, UpsampleConfig
from pc_enhance.pipelines.between_beams import BetweenBeams
from pc_enhance.pipelines.choosing import Declined, Models
from pc_enhance.pipelines.generated import NOTHING
from pc_enhance.pipelines.merging import Merger
from pc_enhance.pipelines.pace import OutOfTime
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.without_beams import Densified, WithoutBeams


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
        self._models = Models(self.config, lambda: self.on_loading())
        #: The model that was named, or under `auto` the one that is tried first.
        self.preferred = self._models.preferred
        self.backend_name, self.precision = (
            self.preferred.backend.name,
            self.preferred.backend.precision,
        )
        #: Called before `auto` loads `surface`, which can mean compiling, or building an engine.
        self.on_loading: Callable[[], object] = lambda: None
        self._merger = Merger(self.config)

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
        boxes = None if boxes is None else as_boxes(boxes)
        cloud = self._merger.read(points, origin, watch)

        model, reason, (new, moved) = None, None, Densified(NOTHING)
        try:
            model, cloud, (new, moved) = self._models(cloud, boxes, watch)
        except (Declined, OutOfTime) as declined:
            reason = str(declined)
            watch.lap("beams")
        about_sensor = cloud.about_sensor(boxes)
        object_id = np.full(len(new.source_index), NO_BOX, np.int32)
        if about_sensor is not None:
            object_id = box_index(new.xyz, about_sensor)
            inside = object_id != NO_BOX
            new, object_id = new.where(inside), object_id[inside]
        merged = self._merger.merge(cloud, new, watch, moved)
        return Result(
            merged, len(cloud.records), new.source_index, object_id, model, reason, watch.timings()
        )

    def warm_up(self) -> None:
        """Run on a made-up cloud, so that the first real one is no slower than the rest.

        Under `auto` this is a scan: `surface` is loaded by the first cloud that needs it.
        """
        columns = 32 if isinstance(self.preferred.pipeline, WithoutBeams) else 1800
        azimuth, slope = np.meshgrid(
            np.linspace(-3.14, 3.14, columns), np.linspace(-0.25, 0.25, 16)
        )
        wall = 10 * np.stack([np.cos(azimuth), np.sin(azimuth), slope], -1).reshape(-1, 3)
        self.run(wall, (0, 0, 0))
        if isinstance(self.preferred.pipeline, BetweenBeams):
            self.run(wall, (0, 0, 0), deadline_ms=1e9)  # A hurried frame takes another path.
            self.preferred.pipeline.expect_deadlines()
