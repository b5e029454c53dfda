"""The `lidar` model from end to end: beams, columns, flow, and the points worth keeping."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.config import UpsampleConfig
from pc_enhance.pipelines.beams.columns import existing_columns, gather_columns, tap_offsets
from pc_enhance.pipelines.beams.placing import Placed, place
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.regions import in_region
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stages import Replayed
from pc_enhance.pipelines.stopwatch import Stopwatch

#: Columns in one pass. It bounds the memory that their windows take.
_BATCH = {"cpu": 49_152, "cuda": 163_840}


class Generated(NamedTuple):
    xyz: np.ndarray  # (3, M) float32, from the sensor
    source_index: np.ndarray


class BetweenBeams:
    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        self._backend, self._config = backend, config
        self._stage = Replayed(backend)
        self._taps = tap_offsets(backend.device)

    @torch.no_grad()
    def __call__(self, cloud: SensorCloud, watch: Stopwatch) -> Generated | None:
        """None if the cloud has no beams."""
        backend, config, stage = self._backend, self._config, self._stage
        scan = cloud.scan(backend.device, stage, backend.padded)
        watch.lap("beams")
        if scan is None:
            return None

        numbers = stage(existing_columns, scan).nonzero()[:, 0]
        parts = [self._propose(scan, batch) for batch in numbers.split(_BATCH[backend.device.type])]
        xyz, source, confidence = (
            torch.cat(pieces, -1).flatten(-2) for pieces in zip(*parts, strict=True)
        )
        watch.lap("model")

        origin = torch.from_numpy(cloud.origin).to(backend.device)
        keep = in_region(config, xyz, origin, scan.xyz, scan.points.usable)
        kept = (keep & (confidence >= config.min_confidence)).nonzero()[:, 0]
        budget = (config.ratio - 1) * len(cloud.records)
        if len(kept) > budget:
            kept = kept[confidence[kept].topk(budget, sorted=False).indices.sort().values]
        xyz, source = xyz.gather(1, kept.expand(3, -1)).cpu(), source.index_select(0, kept).cpu()
        watch.lap("select")
        return Generated(xyz.numpy(), source.numpy())

    def _propose(self, scan: Scan, numbers: Tensor) -> Placed:
        count = len(numbers)
        padded = pad(numbers, (0, self._backend.padded(count) - count))
        return Placed(*(part[..., :count] for part in self._stage(self._flow, scan, padded)))

    def _flow(self, scan: Scan, numbers: Tensor) -> Placed:
        columns = gather_columns(scan, numbers, self._taps)
        out = self._backend(columns.network_inputs())
        return place(columns, out["new_depth"], out["new_fraction"], out["confidence"])
