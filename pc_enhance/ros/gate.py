"""Giving each cloud its boxes and its sensor's pose, without holding it up for long."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np

from pc_enhance.cloud.boxes import is_usable
from pc_enhance.config import NodeConfig
from pc_enhance.ros.box_history import KEPT, BoxHistory
from pc_enhance.ros.boxes import Boxes, frame_of, moved, named, seconds
from pc_enhance.ros.job import Cause, Job, Setback

#: Of a deadline, the most that goes to waiting here.
_WAITING_SHARE = 0.5
#: (frame, target frame, stamp) to x y z roll pitch yaw. Raises LookupError.
Lookup = Callable[[str, str, Any], Sequence[float]]


class BoxUse(Enum):
    NONE = auto()
    #: Points are added inside the boxes only.
    REGIONS = auto()
    VEHICLES = auto()
    #: The same, but a cloud without its boxes goes on, to be densified.
    VEHICLES_IF_ANY = auto()


class Gate:
    """Calls `deliver` once for each job, in order, and `skipped` for boxes that cannot be used."""

    def __init__(
        self,
        config: NodeConfig,
        box_topic: str,
        lookup: Lookup,
        deliver: Callable[[Job], None],
        skipped: Callable[[int, str], None],
    ) -> None:
        self.config, self.box_use, self.history = config, BoxUse.NONE, BoxHistory()
        self._box_topic, self._lookup = box_topic, lookup
        self._deliver, self._skipped = deliver, skipped
        self._waiting: deque[Job] = deque()

    @property
    def is_holding(self) -> bool:
        return bool(self._waiting)

    def offer(self, job: Job) -> None:
        self._waiting.append(job)

    def withdraw(self) -> list[Job]:
        """Hand back whatever is here, oldest first."""
        jobs, self._waiting = list(self._waiting), deque()
        return jobs

    def advance(self) -> float:
        """Deliver what is ready or has waited enough. Returns when to call again at the latest."""
        deadline = self.config.deadline_ms / 1000 or math.inf
        patience = min(self.config.box_wait, _WAITING_SHARE * deadline)
        while self._waiting:
            job = self._waiting[0]
            due = job.arrived + patience
            can_wait = time.monotonic() < due and len(self._waiting) <= KEPT
            if not job.setback and not (
                self._add_origin(job, can_wait) and (job.setback or self._add_boxes(job, can_wait))
            ):
                return due
            self._deliver(self._waiting.popleft())
        return math.inf

    def _add_origin(self, job: Job, can_wait: bool) -> bool:
        """False if the job should wait."""
        header, sensor = job.message.header, self.config.sensor_frame.lstrip("/")
        if sensor == frame_of(header) != "":
            job.arguments["origin"] = (0.0, 0.0, 0.0)
        elif sensor:
            try:
                job.arguments["origin"] = self._lookup(sensor, frame_of(header), header.stamp)
            except LookupError as error:
                if can_wait:
                    return False
                job.setback = Setback(Cause.NO_TRANSFORM, f"sensor_frame: {error}")
        return True

    def _add_boxes(self, job: Job, can_wait: bool) -> bool:
        """False if the job should wait."""
        if self.box_use is BoxUse.NONE:
            return True
        stamp = seconds(job.message.header)
        if can_wait and not self.history.is_settled(stamp):
            return False
        boxes = self.history.nearest(stamp, job.arrived, self.config.box_max_age)
        if boxes is None or boxes.refusal:
            late = f"no boxes on {self._box_topic} for the cloud's stamp, within box_wait"
            self._go_without(job, boxes.refusal if boxes and boxes.refusal else late)
            return True
        array, lost = self._in_frame(boxes, job.message.header)
        if lost and can_wait:
            return False
        usable = is_usable(array)
        if skipped := int((~usable).sum()):
            self._skipped(skipped, lost or "they have no size, are not finite, or are not upright")
        job.arguments["boxes"], job.box_ids = array[usable], boxes.ids[usable]
        if self.box_use is not BoxUse.REGIONS:
            classes = [name for name, keep in zip(boxes.classes, usable, strict=True) if keep]
            job.arguments["classes"] = named(classes, getattr(self.config, "class_names", None))
        job.shortfall = lost and f"boxes: {lost}"
        return True

    def _go_without(self, job: Job, reason: str) -> None:
        if self.box_use is BoxUse.VEHICLES_IF_ANY:
            # No boxes at all, since None would start the proposer.
            job.arguments["boxes"], job.shortfall = np.empty((0, 7)), reason
        else:
            job.setback = Setback(Cause.NO_BOXES, reason)

    def _in_frame(self, boxes: Boxes, header: Any) -> tuple[np.ndarray, str | None]:
        """NaN for a box that TF cannot move, with why. One with no frame is in the cloud's."""
        array, lost, target = boxes.array.copy(), None, frame_of(header)
        for frame in set(boxes.frames) - {"", target}:
            rows = np.array(boxes.frames) == frame
            try:
                array[rows] = moved(array[rows], self._lookup(frame, target, header.stamp))
            except LookupError as error:
                array[rows], lost = np.nan, str(error)
        return array, lost
