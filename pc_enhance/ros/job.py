"""One cloud on its way through a node."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from pc_enhance.ros.worker.protocol import Done


class Cause(Enum):
    """Why a cloud passes through. Each has a count in the diagnostics."""

    DECLINED = "declined"
    LATE = "late"
    MODEL_DOWN = "model_down"
    NO_BOXES = "no_boxes"
    NO_TRANSFORM = "no_transform"
    TOO_LARGE = "too_large"


class Setback(NamedTuple):
    cause: Cause
    reason: str


@dataclass
class Job:
    message: Any
    points: np.ndarray
    #: On `time.monotonic`.
    arrived: float
    #: For the pipeline's `run`.
    arguments: dict[str, Any] = field(default_factory=dict)
    #: The id of each box in `arguments`.
    box_ids: np.ndarray | None = None
    #: Set once it is clear that the cloud gets no new points.
    setback: Setback | None = None
    #: What it lacks although it goes on.
    shortfall: str | None = None
    #: The worker's answer. `points` are then the measured and the new ones.
    done: Done | None = None
