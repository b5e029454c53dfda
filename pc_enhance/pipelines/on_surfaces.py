"""The `surface` model from end to end: seeds, flow, and holding back what it distrusts."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.config import UpsampleConfig
from pc_enhance.models.pufm.flow import euler
from pc_enhance.models.pufm.local_frames import TINY
from pc_enhance.models.pufm.surface_flow import Measured, Step, velocity_at
from pc_enhance.models.pufm.surface_graph import SurfaceGraph
from pc_enhance.ops.cuda import MOST_SEARCHED
from pc_enhance.ops.points import nearest_neighbours
from pc_enhance.ops.sort import sort_keys
from pc_enhance.pipelines.cells import by_place
from pc_enhance.pipelines.cores import conduct, on_cores, shares
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stages import Replayed, Stage, direct
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.strays import strays, typical
from pc_enhance.pipelines.without_beams import Densified, WithoutBeams

#: New points in one pass. It bounds the memory that their neighbourhoods take.
_BATCH = {"cpu": SurfaceGraph.cpu_chunk, "cuda": SurfaceGraph.buckets[-1]}
#: In spacings: the farthest that a new point goes from a measured one, if trusted and if not.
_FARTHEST, _HELD = 1.5, 0.05
#: In the neighbours' own mean heights.
_HIGHEST = 5.0


class OnSurfaces(WithoutBeams):
    live_budget = 6_000
    overhead = 200

    def __init__(self, backend: Backend, config: UpsampleConfig) -> None:
        super().__init__(backend, config)
        self._replayed = Replayed(backend)
        self.steps = config.steps or SurfaceGraph.default_steps

    def __call__(self, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch) -> Densified:
        return conduct(self._backend.device, partial(super().__call__, cloud, boxes, watch))

    def _generate(
        self, xyz: Tensor, sources: Tensor, camera: Tensor | None, steps: int
    ) -> tuple[Tensor, Tensor]:
        padded = self._backend.padded
        largest = max(padded(len(xyz) + 1), padded(len(sources)) * (self._config.ratio - 1))
        # Past that size a GPU's searches go to the CPU's tree, which no CUDA graph can hold.
        stage = self._replayed if largest <= MOST_SEARCHED else direct
        if self._backend.device.type != "cpu" and stage is not direct:
            return self._in_order(stage, xyz, sources, camera, steps)
        # In random order, a large cloud's searches would miss the cache at every point.
        rows = by_place(xyz.T)
        sources, turns = sort_keys(_inverse(rows)[sources])
        new, nearest = self._in_order(stage, xyz[rows], sources, camera, steps)
        back = _inverse(turns)
        new, nearest = (x.unflatten(0, (len(back), -1))[back].flatten(0, 1) for x in (new, nearest))
        return new, rows[nearest]

    def _in_order(
        self, stage: Stage, xyz: Tensor, sources: Tensor, camera: Tensor | None, steps: int
    ) -> tuple[Tensor, Tensor]:
        backend, count = self._backend, len(sources) * (self._config.ratio - 1)
        given = (*_padded(xyz, sources, backend), torch.tensor(len(xyz)), camera)
        new, nearest = stage(
            self._flow, *(x if x is None else backend.upload(x) for x in given), steps
        )
        new, nearest = backend.download(new[:count], nearest[:count])
        return new, nearest

    def _flow(
        self, xyz: Tensor, sources: Tensor, real: Tensor, camera: Tensor | None, steps: int
    ) -> tuple[Tensor, Tensor]:
        ratio = self._config.ratio
        measured = Measured.of(xyz[None])
        confidences: list[Tensor] = []

        def velocity(state: Tensor, t: float) -> Tensor:
            step, rows = Step(t, steps, ratio), _BATCH[xyz.device.type]
            part = partial(velocity_at, self._network, measured, state, step, rows)
            parts = [part()] if xyz.is_cuda else on_cores(part, shares(state.shape[1]))
            moving, confidence = (torch.cat(pieces, 1) for pieces in zip(*parts, strict=True))
            confidences[:] = confidence
            return moving

        new = euler(velocity, measured.seeds(sources, ratio), steps)
        return self._held_back(new, confidences[0], measured, real, camera)

    def _held_back(
        self,
        new: Tensor,
        confidence: Tensor,
        measured: Measured,
        real: Tensor,
        camera: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        xyz = measured.xyz[0]
        nearest = nearest_neighbours(xyz[None], new, 1).flatten()
        is_real = torch.arange(len(xyz), device=xyz.device) < real
        lone, usual = strays(measured, is_real, camera), typical(measured.spacing[0], is_real)

        offset, reach = (
            _flattened(new[0] - xyz[nearest], measured, nearest),
            measured.reach[0, nearest],
        )
        distance = offset.norm(dim=1) + TINY
        trusted = (confidence >= self._config.min_confidence) & (distance < _FARTHEST * reach)
        held = (_HELD * reach.minimum(usual) / distance).clamp(max=1)
        # A NaN in the confidence goes on, so that it is reported and not taken for distrust.
        offset = offset + 0 * confidence[:, None]
        return xyz[nearest] + offset * held.where(lone[nearest] | ~trusted, 1)[:, None], nearest

    def _network(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        out = self._backend(dict(zip(SurfaceGraph.input_names, inputs, strict=True)))
        return out["velocity"], out["confidence"]


def _inverse(order: Tensor) -> Tensor:
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order)))


def _flattened(offset: Tensor, measured: Measured, nearest: Tensor) -> Tensor:
    """Limits heights over the tangent plane to what the neighbours show: planes stay planes."""
    normal = measured.frames[0, nearest, 2]
    highest = _HIGHEST * (measured.roughness * measured.spacing)[0, nearest]
    height = (offset * normal).sum(1)
    return offset - normal * (height - height.clamp(-highest, highest))[:, None]


def _padded(xyz: Tensor, sources: Tensor, backend: Backend) -> tuple[Tensor, Tensor]:
    """To the back end's sizes, with points and sources too far away to be anyone's neighbours."""
    more_sources = backend.padded(len(sources)) - len(sources)
    more_points = backend.padded(len(xyz) + (more_sources > 0)) - len(xyz)
    if not more_points:
        return xyz, sources
    far = 8 * xyz.abs().max() * (1 + torch.arange(more_points)[:, None] / more_points)
    return torch.cat([xyz, far.expand(-1, 3)]), pad(sources, (0, more_sources), value=len(xyz))
