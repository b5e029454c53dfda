"""Completing the vehicles in a cloud."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pc_enhance.backends.select import open_backend
from pc_enhance.cloud.boxes import as_boxes
from pc_enhance.cloud.records import with_generated
from pc_enhance.config import BackendName, CompleteConfig
from pc_enhance.errors import BackendError, CloudError
from pc_enhance.models.network import name_of
from pc_enhance.pipelines import recognition
from pc_enhance.pipelines.between_beams import NOTHING, Generated
from pc_enhance.pipelines.cores import on_one_core
from pc_enhance.pipelines.loading import load_completion_graph
from pc_enhance.pipelines.pace import Pace
from pc_enhance.pipelines.result import Result
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.vehicles.check import FEWEST_RETURNS, why_rejected
from pc_enhance.pipelines.vehicles.evidence import Evidence
from pc_enhance.pipelines.vehicles.in_boxes import InBoxes, Shapes
from pc_enhance.pipelines.vehicles.proposer import propose
from pc_enhance.pipelines.vehicles.selection import holds_centre, lengthwise, select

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
        self._pace, self._proposing = Pace(overhead=4), Pace()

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
        watch = Stopwatch(deadline_ms)
        if boxes is None and classes is not None:
            raise CloudError("classes were given without boxes")
        given = None if boxes is None else as_boxes(boxes)
        sensor = self.config if origin is None else CompleteConfig.checked(origin=origin)
        cloud = SensorCloud.of(points, sensor.origin)
        shift = np.r_[cloud.origin, np.zeros(4)]
        reason = recognition.why_degenerate(cloud) if given is None else None
        if not len(cloud.records):
            reason = "the cloud has no points"
        watch.lap("read")

        if given is None and not reason:
            if self._proposing.affordable(1, watch.left_ms() - self._pace.cost_ms(1)):
                given = on_one_core(propose, cloud.values[:3]) + shift
                self._proposing.record(1, watch.lap("propose"))
            else:
                reason = _LATE
        given = np.empty((0, 7)) if given is None else given
        about_sensor = lengthwise(given - shift)
        chosen, skipped = select(about_sensor, classes, self.config.max_objects)
        count = 0 if reason else self._pace.affordable(len(chosen), watch.left_ms())
        if chosen and not count:
            reason = reason or _LATE
        for number in chosen[count:]:
            skipped[number] = reason or _LATE

        new, object_id = NOTHING, np.empty(0, np.int32)
        if chosen := chosen[:count]:
            fitted = boxes is None
            fan = self._in_boxes.fan(cloud.values[:3])
            shapes = self._in_boxes(fan, about_sensor[chosen], fitted)
            verdicts = self._judge(shapes, about_sensor[chosen], fitted)
            for number, verdict in zip(chosen, verdicts, strict=True):
                skipped[number] = verdict
            kept = np.array([verdict is None for verdict in verdicts])[:, None]
            kept = kept & ~(shapes.is_ghost & self.config.check)
            new = Generated(shapes.xyz.transpose(1, 0, 2)[:, kept], shapes.source_index[kept])
            object_id = np.repeat(np.array(chosen, np.int32), kept.sum(1))
        spent = watch.lap("model")
        merged = with_generated(cloud.records, cloud.in_frame(new.xyz), new.source_index)
        self._pace.record(count, spent + watch.lap("merge"))
        return Result(
            merged,
            len(cloud.records),
            new.source_index,
            object_id,
            None if reason else self._name,
            reason,
            watch.timings(),
            given,
            tuple(skipped),
        )

    def warm_up(self) -> None:
        """Run on a made-up cloud, so that the first real one is no slower than the rest."""
        y, z = np.meshgrid(np.linspace(-1, 1, 40), np.linspace(-1.7, -0.3, 16))
        wall = np.stack([10 + y * y / 4, y, z], -1).reshape(-1, 3)
        self.run(wall, (0, 0, 0))
        self.run(wall, (0, 0, 0), [[12, 0, -1, 4, 2, 1.4, 0]])
        self._pace, self._proposing = Pace(overhead=4), Pace()

    def _judge(self, shapes: Shapes, boxes: np.ndarray, fitted: bool) -> list[str | None]:
        if not np.isfinite(shapes.xyz).all():
            raise BackendError(f"the {self._name} model gave points that are not finite")
        verdicts: list[str | None] = []
        for figures in shapes.evidence.tolist():
            evidence = Evidence(*figures)
            if evidence.returns < FEWEST_RETURNS:
                verdicts.append("too few points")
            else:
                verdicts.append(why_rejected(evidence, fitted) if self.config.check else None)
        # Of two boxes on one vehicle, the one that holds more of it stays.
        holds = holds_centre(boxes)
        taken = np.zeros(len(boxes), bool)
        for number in np.argsort(-shapes.evidence[:, 0], kind="stable"):
            if verdicts[number] is None and (taken & (holds[number] | holds[:, number])).any():
                verdicts[number] = "overlaps another box"
            taken[number] = verdicts[number] is None
        return verdicts
