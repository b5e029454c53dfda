"""The `lidar` model from end to end: beams, columns, flow, and the points worth keeping."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.config import UpsampleConfig
from pc_enhance.models.pufm.lidar_graph import LidarGraph
from pc_enhance.models.pufm.lidar_inputs import example_columns
from pc_enhance.pipelines.beam_search import BeamSearch, Found
from pc_enhance.pipelines.beams.columns import Columns, gather_columns, tap_offsets
from pc_enhance.pipelines.beams.placing import Placed, place
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.column_choice import choose_columns
from pc_enhance.pipelines.cores import even_share, on_cores, thread_count
from pc_enhance.pipelines.generated import NOTHING, Generated, require_finite
from pc_enhance.pipelines.pace import Pace
from pc_enhance.pipelines.recognition import Look
from pc_enhance.pipelines.regions import in_region
from pc_enhance.pipelines.sectors import wanted_ranges
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stages import Replayed, steps_of
from pc_enhance.pipelines.stopwatch import Stopwatch

#: Columns in one pass. It bounds the memory that their windows take.
_CPU_BATCH, _GPU_BATCH = 20_480, 163_840
#: In columns for each thread: what starting the model costs, and the step between a CPU's sizes.
_OVERHEAD, _GRAIN = 2000, LidarGraph.cpu_chunk // LidarGraph.cpu_shapes


class BetweenBeams:
    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        self._backend, self._config = backend, config
        self._on_cpu = backend.device.type == "cpu"
        self._stage, self._step = Replayed(backend), steps_of(backend)
        self._taps = tap_offsets(backend.device)
        self._search = BeamSearch(backend, self._stage)
        self._pace = _new_pace()

    def expect_deadlines(self) -> None:
        """They vary the size of the batch, and a CPU compiles kernels for each."""
        self._pace = _new_pace()  # What a warm-up cost is no guide.
        if self._on_cpu:
            sizes = range(_GRAIN, LidarGraph.cpu_chunk + 1, _GRAIN)
            example = example_columns(sizes[-1]).items()
            on_cores(lambda size: self._backend({name: x[:size] for name, x in example}), sizes)

    def find(self, look: Look, expected: bool, watch: Stopwatch) -> Found | None:
        return self._search(look, expected, in_a_hurry=watch.has_deadline)

    def find_again(self, cloud: SensorCloud) -> Found | None:
        """The last frame's beams, if they fit."""
        return self._search.again(cloud)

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

        threads = thread_count()
        self._pace.grain = _GRAIN * max(threads // 2, 1)
        self._pace.overhead = _OVERHEAD * (threads if self._on_cpu else 1)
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


def _new_pace() -> Pace:
    return Pace(_OVERHEAD, fewest=4 * _GRAIN)


def _gathered(scan: Scan, numbers: Tensor, taps: Tensor) -> tuple[Columns, dict[str, Tensor]]:
    columns = gather_columns(scan, numbers, taps)
    return columns, columns.network_inputs()
