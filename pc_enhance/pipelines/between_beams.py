"""The `lidar` model from end to end: beams, columns, flow, and the points worth keeping."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.backends.traced import Traced
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import BackendError
from pc_enhance.pipelines.beam_search import BeamSearch, Found
from pc_enhance.pipelines.beams.columns import Columns, gather_columns, tap_offsets
from pc_enhance.pipelines.beams.placing import Placed, place
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.column_choice import choose_columns
from pc_enhance.pipelines.cores import even_share, on_cores, thread_count
from pc_enhance.pipelines.pace import Pace
from pc_enhance.pipelines.recognition import Look
from pc_enhance.pipelines.regions import in_region
from pc_enhance.pipelines.sectors import wanted_ranges
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stages import Replayed, Stage, direct
from pc_enhance.pipelines.stopwatch import Stopwatch

#: Columns in one pass. It bounds the memory that their windows take.
_CPU_BATCH, _GPU_BATCH = 20_480, 163_840
#: In columns: what starting the model costs, and the step between the CPU back end's sizes.
_OVERHEAD, _GRAIN = 700, 640


class Generated(NamedTuple):
    xyz: np.ndarray  # (3, M) float32, from the sensor
    source_index: np.ndarray

    def where(self, mask: np.ndarray) -> "Generated":
        return Generated(self.xyz[:, mask], self.source_index[mask])


NOTHING = Generated(np.empty((3, 0), np.float32), np.empty(0, np.int64))


def require_finite(answers: Tensor) -> None:
    if not answers.isfinite().all():
        raise BackendError("the model returned NaN or infinity")


class BetweenBeams:
    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        self._backend, self._config = backend, config
        self._on_cpu = backend.device.type == "cpu"
        self._stage = Replayed(backend)
        self._step: Stage = Replayed(backend, Traced) if self._stage.is_direct else direct
        self._taps = tap_offsets(backend.device)
        self._search = BeamSearch(backend, self._stage)
        self._pace = Pace(_OVERHEAD, fewest=2 * _GRAIN)

    def find(self, look: Look, expected: bool, watch: Stopwatch) -> Found | None:
        return self._search(look, expected, in_a_hurry=watch.has_deadline)

    def densify(self, found: Found, boxes: np.ndarray | None, watch: Stopwatch) -> Generated:
        """It skips the columns that cannot reach one of `boxes`, which are about the sensor."""
        config, sectors = self._config, None
        if boxes is not None or config.is_limited:
            sectors = self._upload(wanted_ranges(config, boxes, found.cloud.pose.upright()))
        choice = choose_columns(found.scan, sectors, config, watch.has_deadline, self._stage)
        watch.lap("beams")
        if not len(choice.numbers):
            return NOTHING

        def nearest(count: int) -> Generated:
            chosen = choice.nearest(count)
            propose = partial(self._propose, found.scan)
            if self._on_cpu:
                parts = on_cores(propose, chosen.split(even_share(count, _CPU_BATCH, _GRAIN)))
            else:
                parts = list(map(propose, chosen.split(_GPU_BATCH)))
            watch.lap("model")
            new = self._select(found.scan, found.cloud, parts)
            watch.lap("select")
            return new

        self._pace.grain = _GRAIN * thread_count()
        return self._pace.within(watch, len(choice.numbers), nearest)

    def _upload(self, array: np.ndarray) -> Tensor:
        return self._backend.upload(torch.from_numpy(array))

    def _select(self, scan: Scan, cloud: SensorCloud, parts: list[Placed]) -> Generated:
        config = self._config
        xyz, source, confidence = (
            torch.cat(pieces, -1).flatten(-2) for pieces in zip(*parts, strict=True)
        )
        measured = scan.xyz
        if (turn := cloud.pose.upright().axes) is not None:
            axes = self._upload(turn.astype(np.float32))
            xyz, measured = axes @ xyz, axes @ measured
        keep = confidence >= config.min_confidence
        if config.is_limited:
            keep &= in_region(config, xyz, self._upload(cloud.origin), measured, scan.points.usable)
        kept = keep.nonzero()[:, 0]
        budget = (config.ratio - 1) * len(cloud.records)
        if len(kept) > budget:
            kept = kept[confidence[kept].topk(budget, sorted=False).indices.sort().values]
        xyz, source, total = self._backend.download(
            xyz.gather(1, kept.expand(3, -1)), source.gather(0, kept), confidence.sum()
        )
        require_finite(total)
        # A copy, so that a caller who keeps results does not hold pinned memory.
        return Generated(xyz.numpy(), source.numpy().copy())

    def _propose(self, scan: Scan, numbers: Tensor) -> Placed:
        count = len(numbers)
        padded = pad(numbers, (0, self._backend.padded(count) - count))
        return Placed(*(part[..., :count] for part in self._stage(self._flow, scan, padded)))

    def _flow(self, scan: Scan, numbers: Tensor) -> Placed:
        columns, inputs = self._step(_gathered, scan, numbers, self._taps)
        out = self._backend(inputs)
        return self._step(place, columns, out["new_depth"], out["new_fraction"], out["confidence"])


def _gathered(scan: Scan, numbers: Tensor, taps: Tensor) -> tuple[Columns, dict[str, Tensor]]:
    columns = gather_columns(scan, numbers, taps)
    return columns, columns.network_inputs()
