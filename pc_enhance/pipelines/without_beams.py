"""What the models for clouds without beams share: regions, boxes, the budget and denoising."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pc_enhance.backends.base import Backend
from pc_enhance.cloud.boxes import NO_BOX, box_index
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import CloudError
from pc_enhance.pipelines.between_beams import NOTHING, Generated
from pc_enhance.pipelines.budget import focus
from pc_enhance.pipelines.cells import spread_rows
from pc_enhance.pipelines.cores import on_one_core
from pc_enhance.pipelines.denoise import denoised
from pc_enhance.pipelines.recognition import is_from_camera
from pc_enhance.pipelines.regions import in_region
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch

#: It keeps a frame's memory under 2 GB.
MAX_GENERATED = 3_000_000


class Densified(NamedTuple):
    new: Generated
    #: With `denoise`: the new places of the measured points that it names as sources.
    moved: Generated = NOTHING


class WithoutBeams(ABC):
    #: The new points of `budget=live`.
    live_budget: int

    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        self._backend, self._config = backend, config

    @abstractmethod
    def _generate(
        self, xyz: Tensor, sources: Tensor, camera: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """From (N, 3) of about unit size: new points, and the row nearest to each.

        They lie around the rows `sources`, and are ratio - 1 times as many. `camera` (3,) is
        where a depth camera stood, if one took the cloud.
        """

    @torch.no_grad()
    def __call__(self, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch) -> Densified:
        config, each = self._config, self._config.ratio - 1
        wanted = on_one_core(self._wanted, cloud, boxes)
        count = len(cloud.records) if wanted is None else len(wanted)
        budget = config.budget_or(self.live_budget)
        count = count if budget is None else min(count, budget // each)
        if count * each > MAX_GENERATED:
            raise CloudError(
                f"it would get {count * each:,} new points, and the limit is {MAX_GENERATED:,}: "
                "lower the ratio, or set a budget"
            )
        if not count:
            return Densified(NOTHING)

        # About the cloud's own middle, so that float32 does at any place and scale.
        sample = cloud.local(spread_rows(len(cloud.records), 256).numpy())
        centre = np.median(sample, axis=1, keepdims=True)
        scale = np.quantile(np.abs(sample - centre).max(0), 0.75) or 1.0
        xyz = torch.from_numpy(cloud.around(centre[:, 0], scale))
        camera = torch.from_numpy(-centre[:, 0] / scale).float() if is_from_camera(cloud) else None
        context, sources = on_one_core(focus, xyz, wanted, count, camera)
        measured = torch.from_numpy(xyz.numpy().T[context.numpy()])
        watch.lap("focus")

        def restored(points: Tensor, rows: Tensor) -> Generated:
            return Generated(points.numpy().T.astype(float) * scale + centre, context[rows].numpy())

        points, nearest = self._generate(measured, sources, camera)
        moved = NOTHING
        if config.denoise:
            smoothed, points = on_one_core(denoised, measured, points, config.ratio)
            moved = restored(smoothed[sources], sources)
        new = restored(points, nearest)
        watch.lap("model")
        if config.is_limited:
            inside = on_one_core(self._in_region, torch.from_numpy(new.xyz), cloud).numpy()
            new = new.where(inside)
        return Densified(new, moved)

    def _wanted(self, cloud: SensorCloud, boxes: np.ndarray | None) -> Tensor | None:
        """The rows inside the region and the boxes; None for all."""
        if boxes is None and not self._config.is_limited:
            return None
        inside = self._in_region(torch.from_numpy(cloud.values[:3]), cloud)
        if boxes is not None:
            inside &= torch.from_numpy(box_index(cloud.values[:3], boxes) != NO_BOX)
        return inside.nonzero()[:, 0]

    def _in_region(self, xyz: Tensor, cloud: SensorCloud) -> Tensor:
        everywhere = torch.ones(xyz.shape[1], dtype=torch.bool)
        if not self._config.is_limited:
            return everywhere
        measured, origin = torch.from_numpy(cloud.values[:3]), torch.from_numpy(cloud.origin)
        return in_region(self._config, xyz, origin, measured, torch.tensor(True))
