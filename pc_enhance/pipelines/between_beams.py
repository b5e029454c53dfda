"""The `lidar` model from end to end: beams, columns, flow, and the points worth keeping."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.config import UpsampleConfig
from pc_enhance.pipelines.beams.columns import (
    column_spans,
    existing_columns,
    gather_columns,
    tap_offsets,
)
from pc_enhance.pipelines.beams.placing import Placed, place
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.beams.sweep import TURN_BITS
from pc_enhance.pipelines.cores import R, T, even_share, on_cores
from pc_enhance.pipelines.regions import in_region
from pc_enhance.pipelines.sectors import may_cross, wanted_ranges
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stages import Replayed
from pc_enhance.pipelines.stopwatch import Stopwatch

#: Columns in one pass. It bounds the memory that their windows take.
_CPU_BATCH, _GPU_BATCH = 20_480, 163_840


class Generated(NamedTuple):
    xyz: np.ndarray  # (3, M) float32, from the sensor
    source_index: np.ndarray

    def where(self, mask: np.ndarray) -> "Generated":
        return Generated(self.xyz[:, mask], self.source_index[mask])


NOTHING = Generated(np.empty((3, 0), np.float32), np.empty(0, np.int64))


class BetweenBeams:
    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        self._backend, self._config = backend, config
        self._on_cpu = backend.device.type == "cpu"
        self._stage = Replayed(backend)
        self._taps = tap_offsets(backend.device)

    def __call__(
        self, cloud: SensorCloud, watch: Stopwatch, boxes: np.ndarray | None = None
    ) -> Generated | None:
        """None if the cloud has no beams. It skips columns far from `boxes`, about the sensor."""
        ((scan, numbers),) = self._map(partial(self._plan, boxes), [cloud])
        watch.lap("beams")
        if scan is None:
            return None
        if not len(numbers):
            return NOTHING
        batches = numbers.split(
            even_share(len(numbers), _CPU_BATCH) if self._on_cpu else _GPU_BATCH
        )
        parts = self._map(partial(self._propose, scan), batches)
        watch.lap("model")
        (new,) = self._map(partial(self._select, scan, cloud), [parts])
        watch.lap("select")
        return new

    @torch.no_grad()
    def _map(self, function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
        if self._on_cpu:
            return on_cores(function, tasks)
        return [function(task) for task in tasks]

    def _plan(self, boxes: np.ndarray | None, cloud: SensorCloud) -> tuple[Scan | None, Tensor]:
        """The scan, and the numbers of its columns."""
        backend = self._backend
        scan = cloud.scan(backend.upload, self._stage, backend.padded)
        if scan is None:
            return None, torch.empty(0)
        ranges = None
        if boxes is not None or self._config.is_limited:
            ranges = self._upload(wanted_ranges(self._config, boxes, cloud.pose))
        return scan, self._stage(self._wanted_columns, scan, ranges).nonzero()[:, 0]

    def _upload(self, array: np.ndarray) -> Tensor:
        return self._backend.upload(torch.from_numpy(array))

    def _select(self, scan: Scan, cloud: SensorCloud, parts: list[Placed]) -> Generated:
        config = self._config
        xyz, source, confidence = (
            torch.cat(pieces, -1).flatten(-2) for pieces in zip(*parts, strict=True)
        )
        measured = scan.xyz
        if cloud.pose.axes is not None:
            axes = self._upload(cloud.pose.axes.astype(np.float32))
            xyz, measured = axes @ xyz, axes @ measured
        keep = confidence >= config.min_confidence
        if config.is_limited:
            keep &= in_region(config, xyz, self._upload(cloud.origin), measured, scan.points.usable)
        kept = keep.nonzero()[:, 0]
        budget = (config.ratio - 1) * len(cloud.records)
        if len(kept) > budget:
            kept = kept[confidence[kept].topk(budget, sorted=False).indices.sort().values]
        xyz, source = self._backend.download(
            xyz.gather(1, kept.expand(3, -1)), source.gather(0, kept)
        )
        # A copy, so that a caller who keeps results does not hold pinned memory.
        return Generated(xyz.numpy(), source.numpy().copy())

    def _wanted_columns(self, scan: Scan, ranges: Tensor | None) -> Tensor:
        wanted = existing_columns(scan)
        budget = self._config.budget_or(_live_budget(len(scan.sweep.key)))
        count = len(wanted) if budget is None else budget // (self._config.ratio - 1)
        if count >= len(wanted) and ranges is None:
            return wanted
        azimuth, near, far = column_spans(scan)
        if ranges is not None:
            wanted &= may_cross(ranges, azimuth, near, far)
        if count >= len(wanted):
            return wanted
        # Elevations past the last beam mean nothing, so a gap is at most twice the one above.
        below = pad(-scan.lines.elevation.diff(), (0, 2))
        gaps = below.minimum(2 * pad(below[:-1], (1, 0), value=1.0))
        gap = gaps.index_select(0, scan.sweep.key >> TURN_BITS).repeat(2)
        widest = (gap * near).where(wanted, -1).topk(count, sorted=False).indices
        return wanted & torch.zeros_like(wanted).index_fill_(0, widest, True)

    def _propose(self, scan: Scan, numbers: Tensor) -> Placed:
        count = len(numbers)
        padded = pad(numbers, (0, self._backend.padded(count) - count))
        return Placed(*(part[..., :count] for part in self._stage(self._flow, scan, padded)))

    def _flow(self, scan: Scan, numbers: Tensor) -> Placed:
        columns = gather_columns(scan, numbers, self._taps)
        out = self._backend(columns.network_inputs())
        return place(columns, out["new_depth"], out["new_fraction"], out["confidence"])


def _live_budget(points: int) -> int:
    """Less for a large scan, in which finding the beams takes most of the frame's time."""
    return min(max(160_000 - 6 * points // 10, 20_000), 120_000)
