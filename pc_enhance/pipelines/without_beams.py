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
from pc_enhance.pipelines.budget import Focus, focus, nearer_half, nearest_part
from pc_enhance.pipelines.cores import on_one_core
from pc_enhance.pipelines.denoise import denoised
from pc_enhance.pipelines.generated import NOTHING, Generated, require_finite
from pc_enhance.pipelines.pace import Pace, WholePace
from pc_enhance.pipelines.recognition import is_from_camera
from pc_enhance.pipelines.regions import in_region
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch

#: It keeps a frame's memory under 2 GB.
MAX_GENERATED = 3_000_000
#: Under a deadline, the share of the sources that is left when steps begin to go instead.
_KEPT = 0.5
#: What a point of context costs, against a source's pass.
_CONTEXT_COST = 0.03


class Densified(NamedTuple):
    new: Generated
    #: With `denoise`: the new places of the measured points that it names as sources.
    moved: Generated = NOTHING


class WithoutBeams(ABC):
    #: The new points of `budget=live`.
    live_budget: int
    #: The Euler steps, if a frame can take fewer; 1 where the back end has them built in.
    steps = 1
    #: In sources: what starting the model costs, and the fewest that are worth it.
    overhead, fewest = 0, 64

    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        self._backend, self._config = backend, config
        self._focusing, self._pace = WholePace(), Pace(fewest=2 * self.fewest)

    @abstractmethod
    def _generate(
        self, xyz: Tensor, sources: Tensor, camera: Tensor | None, steps: int
    ) -> tuple[Tensor, Tensor]:
        """From (N, 3) of about unit size: new points, and the row nearest to each.

        They lie around the rows `sources`, and are ratio - 1 times as many. `camera` (3,) is
        where a depth camera stood, if one took the cloud.
        """

    @torch.no_grad()
    def __call__(self, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch) -> Densified:
        config, each = self._config, self._config.ratio - 1
        wanted = on_one_core(self._wanted, cloud, boxes)
        candidates = len(cloud.records) if wanted is None else len(wanted)
        budget = config.budget_or(self.live_budget)
        count = candidates if budget is None else min(candidates, budget // each)
        if count * each > MAX_GENERATED:
            raise CloudError(
                f"it would get {count * each:,} new points, and the limit is {MAX_GENERATED:,}: "
                "lower the ratio, or set a budget"
            )
        if not count:
            return Densified(NOTHING)

        # About the cloud's own middle, so that float32 does at any place and scale.
        scale = cloud.size or 1.0
        sensor = torch.from_numpy(-cloud.middle / scale).float()
        camera = sensor if is_from_camera(cloud) else None

        # Spending a budget takes time too, so the half that would be shed anyway goes first.
        is_short = self._pace.cost_ms(count * (self.steps + 1)) > watch.left_ms()
        share = _KEPT if is_short and 1 < count < candidates else 1

        def focused() -> tuple[Tensor, Focus]:
            rows = wanted
            if share < 1:
                rows = on_one_core(nearer_half, torch.from_numpy(cloud.values[:3]), wanted)
            xyz = torch.from_numpy(cloud.centred(scale))
            return xyz, on_one_core(focus, xyz, rows, int(share * count), camera, share)

        xyz, whole = self._focusing.run(watch, len(cloud.records), focused)
        watch.lap("focus")

        def densified(passes: int) -> Densified:
            steps, kept = self._shed(round(len(whole.sources) / share), passes)
            context, sources = on_one_core(nearest_part, xyz, whole, sensor, kept)
            measured = torch.from_numpy(xyz.numpy().T[context.numpy()])

            def restored(points: Tensor, rows: Tensor) -> Generated:
                local = points.numpy().T.astype(float) * scale + cloud.middle[:, None]
                return Generated(local, context[rows].numpy())

            points, nearest = self._generate(measured, sources, camera, steps)
            require_finite(points.sum())
            if not config.denoise:
                return Densified(restored(points, nearest))
            smoothed, points = on_one_core(denoised, measured, points, config.ratio)
            return Densified(restored(points, nearest), restored(smoothed[sources], sources))

        # A source takes a pass for each step, and one more for its seeds and checks.
        self._pace.overhead = self.overhead * (self.steps + 1) + _CONTEXT_COST * len(whole.context)
        new, moved = self._pace.within(watch, len(whole.sources) * (self.steps + 1), densified)
        watch.lap("model")
        if config.is_limited:
            inside = on_one_core(self._in_region, torch.from_numpy(new.xyz), cloud).numpy()
            new = new.where(inside)
        return Densified(new, moved)

    def _shed(self, sources: int, passes: int) -> tuple[int, int]:
        """The steps and the sources that `passes` pay for."""
        steps = min(max(int(passes / (_KEPT * sources)) - 1, 1), self.steps)
        return steps, max(passes // (steps + 1), 1)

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
