"""The new points that a model gives, before they are merged."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from pc_enhance.errors import NotFinite


class Generated(NamedTuple):
    xyz: np.ndarray  # (3, M) float32, from the sensor
    source_index: np.ndarray

    def where(self, mask: np.ndarray) -> "Generated":
        return Generated(self.xyz[:, mask], self.source_index[mask])


NOTHING = Generated(np.empty((3, 0), np.float32), np.empty(0, np.int64))


def require_finite(answers: Tensor) -> None:
    if not answers.isfinite().all():
        raise NotFinite
