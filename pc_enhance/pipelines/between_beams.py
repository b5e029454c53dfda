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
from pc_enhance.pipelines.cores import R, T, even_share, on_cores
from pc_enhance.pipelines.regions import in_region, may_cross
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

    def __call__(self, cloud: SensorCloud, watch: Stopwatch) -> Generated | None:
        """None if the cloud has no beams."""
        origin = self._backend.upload(torch.from_numpy(cloud.origin))
        ((scan, numbers),) = self._map(partial(self._plan, origin), [cloud])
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
        (new,) = self._map(partial(self._select, scan, origin, len(cloud.records)), [parts])
        watch.lap("select")
        return new

    @torch.no_grad()
    def _map(self, function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
        if self._on_cpu:
            return on_cores(function, tasks)
        return [function(task) for task in tasks]

    def _plan(self, origin: Tensor, cloud: SensorCloud) -> tuple[Scan | None, Tensor]:
        """The scan, and the numbers of its columns."""
        backend = self._backend
        scan = cloud.scan(backend.upload, self._stage, backend.padded)
        if scan is None:
            return None, torch.empty(0)
        return scan, self._stage(self._wanted_columns, scan, origin).nonzero()[:, 0]

    def _select(self, scan: Scan, origin: Tensor, measured: int, parts: list[Placed]) -> Generated:
        config = self._config
        xyz, source, confidence = (
            torch.cat(pieces, -1).flatten(-2) for pieces in zip(*parts, strict=True)
        )
        keep = confidence >= config.min_confidence
        if config.is_limited:
            keep &= in_region(config, xyz, origin, scan.xyz, scan.points.usable)
        kept = keep.nonzero()[:, 0]
        budget = (config.ratio - 1) * measured
        if len(kept) > budget:
            kept = kept[confidence[kept].topk(budget, sorted=False).indices.sort().values]
        xyz, source = self._backend.download(
            xyz.gather(1, kept.expand(3, -1)), source.gather(0, kept)
        )
        # A copy, so that a caller who keeps results does not hold pinned memory.
        return Generated(xyz.numpy(), source.numpy().copy())

    def _wanted_columns(self, scan: Scan, origin: Tensor) -> Tensor:
        wanted = existing_columns(scan)
        if self._config.is_limited:
            wanted &= may_cross(self._config, origin, *column_spans(scan))
        return wanted

    def _propose(self, scan: Scan, numbers: Tensor) -> Placed:
        count = len(numbers)
        padded = pad(numbers, (0, self._backend.padded(count) - count))
        return Placed(*(part[..., :count] for part in self._stage(self._flow, scan, padded)))

    def _flow(self, scan: Scan, numbers: Tensor) -> Placed:
        columns = gather_columns(scan, numbers, self._taps)
        out = self._backend(columns.network_inputs())
        return place(columns, out["new_depth"], out["new_fraction"], out["confidence"])
