"""Completing the vehicles in a cloud."""

from collections.abc import Sequence
from functools import partial
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.backends.select import open_backend
from pc_enhance.cloud.boxes import as_boxes
from pc_enhance.config import BackendName, CompleteConfig
from pc_enhance.errors import CloudError, NotFinite
from pc_enhance.models.network import name_of
from pc_enhance.pipelines.cores import on_one_core
from pc_enhance.pipelines.generated import NOTHING, Generated
from pc_enhance.pipelines.loading import load_completion_graph
from pc_enhance.pipelines.merging import Merger
from pc_enhance.pipelines.pace import OutOfTime, Pace, WholePace
from pc_enhance.pipelines.recognition import why_degenerate
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.vehicles.check import verdicts
from pc_enhance.pipelines.vehicles.in_boxes import InBoxes, Shapes
from pc_enhance.pipelines.vehicles.proposer import propose
from pc_enhance.pipelines.vehicles.selection import lengthwise, select
from pc_enhance.pipelines.vehicles.viewpoint import about_its_sensor

#: What starting on a cloud costs, in vehicles.
_OVERHEAD = 3
_LATE = "out of time"


class Completer:
    """Adds the unseen sides of vehicles to clouds, and leaves the measured points as they are.

    `settings` are the other fields of `CompleteConfig`. Use an instance from one thread at a time.
    """

    def __init__(
        self, model: str | PathLike[str] = "vehicle", backend: BackendName = "auto", **settings: Any
    ) -> None:
        model = fspath(model) if isinstance(model, PathLike) else model
        self.config = CompleteConfig.checked(model=model, backend=backend, **settings)
        graph = load_completion_graph(self.config.model)
        opened = open_backend(graph, self.config.backend, self.config.precision)
        self.backend_name, self.precision = opened.name, opened.precision
        self._name = name_of(graph.net)
        self._in_boxes = InBoxes(opened, graph, self.config.points_per_object)
        self._finding, self._completing = WholePace(), Pace(_OVERHEAD)
        self._merger = Merger(self.config)

    def __call__(self, points: np.ndarray, boxes: ArrayLike | None = None) -> np.ndarray:
        """Every valid measured point, byte for byte and in order, then the generated points."""
        return self.run(points, boxes=boxes).points

    def run(
        self,
        points: np.ndarray,
        origin: Sequence[float] | None = None,
        boxes: ArrayLike | None = None,
        deadline_ms: float | None = None,
        classes: Sequence[str] | None = None,
    ) -> Result:
        """The same, with what happened to each box.

        `boxes` (M, 7) are x y z length width height yaw in the cloud's frame; without them it
        finds vehicles itself. `classes` names each box. Under a deadline, the farthest are shed.
        """
        watch, given = Stopwatch(deadline_ms), None if boxes is None else as_boxes(boxes)
        found = as_boxes([]) if given is None else given
        if classes is not None and (isinstance(classes, str) or len(classes) != len(found)):
            raise CloudError(f"classes must hold one name for each of the {len(found)} boxes")
        cloud = self._merger.read(points, origin, watch)
        lacks_origin = origin is None and self.config.origin is None

        fitted, new, object_id = given is None, NOTHING, np.empty(0, np.int32)
        # A few points may be all that is left of a scan that was cut down to its boxes.
        reason = why_degenerate(cloud) if fitted or not len(cloud.records) else None
        skipped: list[str | None] = ["too few points"] * len(found)
        try:
            if not reason and (fitted or len(found)):
                find = partial(on_one_core, _find, cloud, lacks_origin, given)
                cloud, found = self._finding.run(watch, len(cloud.records), find)
                watch.lap("find")
                names = None if fitted else classes
                new, object_id, skipped = self._complete(cloud, found, names, fitted, watch)
        except OutOfTime as late:
            reason, skipped = str(late), [_LATE] * len(found)
        watch.lap("model")
        merged = self._merger.merge(cloud, new, watch)
        model, count, timings = None if reason else self._name, len(cloud.records), watch.timings()
        return Result(
            merged, count, new.source_index, object_id, model, reason, timings, found, (*skipped,)
        )

    def warm_up(self) -> None:
        """Run on a made-up cloud, so that the first real one is no slower than the rest."""
        y, z = np.meshgrid(np.linspace(-1, 1, 40), np.linspace(-1.7, -0.3, 16))
        xyz = np.stack([10 + y * y, y, z]).reshape(3, -1).astype(np.float32)
        on_one_core(propose, xyz)
        self._in_boxes.warm_up(xyz, np.array([12.0, 0, -1, 4, 2, 1.4, 0]))

    def _complete(
        self,
        cloud: SensorCloud,
        boxes: np.ndarray,
        classes: Sequence[str] | None,
        fitted: bool,
        watch: Stopwatch,
    ) -> tuple[Generated, np.ndarray, list[str | None]]:
        """The new points, the box of each, and why each other box was skipped."""
        boxes = lengthwise(np.asarray(cloud.about_sensor(boxes)))
        chosen, skipped = select(boxes, classes, self.config.max_objects)
        if not chosen:
            return NOTHING, np.empty(0, np.int32), skipped

        def nearest(count: int) -> Shapes:
            return self._in_boxes(cloud.values[:3], boxes[chosen[:count]], fitted)

        shapes = self._completing.within(watch, len(chosen), nearest)
        if not np.isfinite(shapes.xyz).all():
            raise NotFinite(f"the {self._name} model gave points that are not finite")
        done = np.array(chosen[: len(shapes.xyz)], np.int32)
        judged = verdicts(shapes.evidence, boxes[done], fitted, self.config.check)
        for place, number in enumerate(chosen):
            skipped[number] = judged[place] if place < len(done) else _LATE
        passed = np.array([verdict is None for verdict in judged])
        kept = passed[:, None] & ~(shapes.is_ghost & self.config.check)
        xyz = np.stack([axis[kept] for axis in shapes.xyz.transpose(1, 0, 2)])
        return Generated(xyz, shapes.source_index[kept]), done.repeat(kept.sum(1)), skipped


def _find(
    cloud: SensorCloud, lacks_origin: bool, boxes: np.ndarray | None
) -> tuple[SensorCloud, np.ndarray]:
    """The cloud about its sensor, and the boxes in the cloud's frame."""
    if lacks_origin:
        cloud = about_its_sensor(cloud)
    if boxes is None:
        boxes = propose(cloud.values[:3])
        boxes[:, :3] += cloud.origin
    return cloud, boxes
