"""`lidar` inside boxes and under a point budget, which goes to the widest gaps between beams."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.cloud.boxes import is_usable
from pc_enhance.config import UpsampleConfig
from pc_enhance.pipelines.beams.columns import column_spans
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.beams.sweep import TURN_BITS
from pc_enhance.pipelines.between_beams import BetweenBeams, Generated
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch

_SECTORS = 720


class BeamsOnBudget(BetweenBeams):
    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        super().__init__(backend, config)
        #: `_boxed_ranges` of this frame. It is refilled in place, since replays read it.
        self._ranges = backend.upload(torch.from_numpy(_boxed_ranges(None)))
        self._has_boxes = False

    def near_boxes(
        self, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch
    ) -> Generated | None:
        """As a call, but only for the columns that can reach one of `boxes`, about the sensor."""
        if boxes is not None or self._has_boxes:
            self._ranges.copy_(self._backend.upload(torch.from_numpy(_boxed_ranges(boxes))))
        self._has_boxes = boxes is not None
        return self(cloud, watch)

    def _wanted_columns(self, scan: Scan, origin: Tensor) -> Tensor:
        wanted = super()._wanted_columns(scan, origin)
        budget = self._config.budget_or(_live_budget(len(scan.sweep.key)))
        count = len(wanted) if budget is None else budget // (self._config.ratio - 1)
        # A GPU records this once, for the frames with boxes too.
        if count >= len(wanted) and not self._has_boxes and not wanted.is_cuda:
            return wanted
        azimuth, near, far = column_spans(scan)
        sector = ((azimuth / math.tau + 0.5) * _SECTORS).long().clamp(0, _SECTORS - 1)
        nearest, farthest = (part.index_select(0, sector) for part in self._ranges)
        wanted &= ~((near > farthest) | (far < nearest))
        if count >= len(wanted):
            return wanted
        # Elevations past the last beam mean nothing, so a gap is at most twice the one above.
        below = pad(-scan.lines.elevation.diff(), (0, 2))
        gaps = below.minimum(2 * pad(below[:-1], (1, 0), value=1.0))
        gap = gaps.index_select(0, scan.sweep.key >> TURN_BITS).repeat(2)
        widest = (gap * near).where(wanted, -1).topk(count, sorted=False).indices
        return wanted & torch.zeros_like(wanted).index_fill_(0, widest, True)


def _live_budget(points: int) -> int:
    """Less for a large scan, in which finding the beams takes most of the frame's time."""
    return min(max(160_000 - 6 * points // 10, 20_000), 120_000)


def _boxed_ranges(boxes: np.ndarray | None) -> np.ndarray:
    """(2, _SECTORS): by azimuth, the least and most distance from the axis that a box can have."""
    if boxes is None:
        return np.repeat(np.array([[0], [np.inf]], np.float32), _SECTORS, 1)
    x, y, _, length, width = boxes[is_usable(boxes), :5].T[..., None]
    radius, distance = np.hypot(length, width) / 2, np.hypot(x, y)
    azimuth = ((np.arange(_SECTORS) + 0.5) / _SECTORS - 0.5) * math.tau
    along, across = (
        x * np.cos(azimuth) + y * np.sin(azimuth),
        y * np.cos(azimuth) - x * np.sin(azimuth),
    )
    crosses = (np.abs(across) <= radius + distance * math.tau / _SECTORS) & (along > -radius)
    nearest = np.where(crosses, distance - radius, np.inf).min(0, initial=np.inf)
    farthest = np.where(crosses, distance + radius, 0).max(0, initial=0)
    return np.array([nearest, farthest], np.float32)
