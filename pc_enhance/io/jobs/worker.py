"""What is done to each cloud, and the job that reads and writes one file."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pc_enhance.cloud.boxes import Boxes
from pc_enhance.io.binary import standard_width
from pc_enhance.io.blame import blaming
from pc_enhance.io.boxes import BoxFiles
from pc_enhance.io.files import is_text, read_points, write_points
from pc_enhance.io.jobs.plan import FileJob
from pc_enhance.pipelines.result import Result


class Outcome(NamedTuple):
    points: np.ndarray
    #: Why the cloud was only passed through, if it was.
    reason: str | None = None


Step = Callable[[np.ndarray, Boxes | None], Outcome | Result]

_log = logging.getLogger(__name__)


@dataclass
class Worker:
    #: None copies each cloud as it is.
    step: Step | None
    boxes: BoxFiles | None = None
    #: Opens a bag's topic of boxes.
    recorded_boxes: Callable[[Path], AbstractContextManager[Any]] | None = None
    topics: Sequence[str] = ()
    output_topic: str | None = None
    columns: int | None = None
    encoding: str | None = None
    #: Whether a .bin file made from .bin or text has the input's columns, rather than KITTI's.
    keeps_columns: bool = True
    #: Clouds in bags that could not be used, while the rest of the bag was.
    failures: int = 0

    def file(self, job: FileJob) -> Callable[[], None]:
        """Returns what is left to do: the writing."""
        points = read_points(job.source, self.columns)
        boxes = self.boxes.of(job.source) if self.boxes else None
        points, reason = self.apply(points, boxes, str(job.source))
        keep = self.keeps_columns and (is_text(job.source) or job.source.suffix.lower() == ".bin")
        keep &= standard_width(job.target) <= standard_width(job.source)

        def write() -> None:
            write_points(job.target, points, job.source, self.encoding, keep)
            if reason:
                _log.warning("%s: passed through: %s", job.source, reason)

        return write

    def apply(self, points: np.ndarray, boxes: Boxes | None, where: str) -> Outcome:
        with blaming(where):
            outcome = self.step(points, boxes) if self.step else Outcome(points)
        return Outcome(outcome.points, outcome.reason)
