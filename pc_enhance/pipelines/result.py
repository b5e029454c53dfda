"""What a pipeline returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Result:
    #: The input's layout: every valid measured point, in order, then the generated points.
    points: np.ndarray
    n_measured: int
    #: For each generated point, the row of `points` that it inherits its other fields from.
    source_index: np.ndarray
    #: For each generated point, the index of its box, or -1.
    object_id: np.ndarray
    #: The model that ran, or None.
    model: str | None
    #: Why no model ran, or None.
    reason: str | None
    #: Milliseconds by stage, and their "total".
    timings: dict[str, float]
    #: The boxes (M, 7) that `Completer` was given or found, in the cloud's frame.
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 7)))
    #: For each of them, why it was not completed, or None.
    skipped: tuple[str | None, ...] = ()

    @property
    def generated(self) -> np.ndarray:
        return self.points[self.n_measured :]
