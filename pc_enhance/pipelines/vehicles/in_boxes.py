"""PointCFormer from end to end: rays, crops, the network, and the evidence for its shapes."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.backends.base import Backend
from pc_enhance.backends.buckets import bucket_for
from pc_enhance.models.pointcformer.graph import CompletionGraph
from pc_enhance.ops.points import farthest_points, gather_points, nearest_neighbours
from pc_enhance.pipelines.cores import conduct, on_cores, thread_count
from pc_enhance.pipelines.stages import Replayed
from pc_enhance.pipelines.vehicles.crops import Crops, crop
from pc_enhance.pipelines.vehicles.evidence import weigh
from pc_enhance.pipelines.vehicles.frames import out_of_boxes
from pc_enhance.pipelines.vehicles.rays import Fan, around_boxes, fan_of, rays_towards, some_of

#: The returns on a vehicle that its new points inherit their fields from.
_SOURCES = 256


class Shapes(NamedTuple):
    xyz: np.ndarray  # (M, 3, G), about the sensor
    source_index: np.ndarray  # (M, G)
    is_ghost: np.ndarray  # (M, G)
    evidence: np.ndarray  # (M, fields of Evidence)


class InBoxes:
    def __init__(self, backend: Backend, graph: CompletionGraph, points_per_object: int) -> None:
        self._backend, self._graph, self._points = backend, graph, points_per_object
        self._on_cpu = backend.device.type == "cpu"
        self._stage = Replayed(backend)

    def __call__(self, xyz: np.ndarray, boxes: np.ndarray, fitted: bool) -> Shapes:
        """A shape for each of at least one box in a cloud (3, N), both about the sensor."""
        size = self._graph.buckets[-1]
        if self._on_cpu:
            size = min(-(-len(boxes) // thread_count()), self._graph.cpu_chunk)

        def work() -> list[list[np.ndarray]]:
            spare = self._backend.padded(xyz.shape[1]) - xyz.shape[1]
            fan = self._stage(fan_of, pad(self._backend.upload(torch.from_numpy(xyz)), (0, spare)))
            run = partial(self._run, fan, fitted)
            batches = torch.from_numpy(boxes).float().split(size)
            return on_cores(run, batches) if self._on_cpu else list(map(run, batches))

        return Shapes(*map(np.concatenate, zip(*conduct(self._backend.device, work), strict=True)))

    def _run(self, fan: Fan, fitted: bool, boxes: Tensor) -> list[np.ndarray]:
        count = len(boxes)
        rows = count if self._on_cpu else bucket_for(count, self._graph.buckets)
        boxes = self._backend.upload(boxes[torch.arange(rows) % count])
        outputs = self._stage(self._complete, fan, boxes, fitted)
        return [part[:count].numpy() for part in self._backend.download(*outputs)]

    def _complete(self, fan: Fan, boxes: Tensor, fitted: bool) -> tuple[Tensor, ...]:
        rays = rays_towards(fan, boxes)
        around = around_boxes(rays, boxes)
        flags = torch.full_like(boxes[:, 0], fitted)
        crops = crop(around.xyz, around.valid, boxes, flags, self._graph.config.input_points)
        shape = self._shape(crops, boxes)
        evidence, is_ghost = weigh(shape.transpose(1, 2), crops, rays, boxes)
        if self._points < shape.shape[1]:
            taken = farthest_points(shape, self._points)
            shape, is_ghost = gather_points(shape, taken), is_ghost.gather(1, taken)

        sources = some_of(around._replace(xyz=crops.local), crops.kept, _SOURCES)
        own = sources.xyz.where(sources.valid[:, None], 1e6).transpose(1, 2).contiguous()
        source_index = sources.rows.gather(1, nearest_neighbours(own, shape, 1)[:, :, 0])
        xyz = out_of_boxes(shape.transpose(1, 2), boxes)
        return xyz, source_index, is_ghost, torch.stack(evidence, 1)

    def _shape(self, crops: Crops, boxes: Tensor) -> Tensor:
        """(M, G, 3), in metres in each box's frame."""
        scale = crops.scale[:, None]
        if self._graph.config.context:
            return (
                self._backend({"points": crops.points, "context": crops.context})["dense"] * scale
            )
        # The paper's networks learn cars that are 1 long, with y up.
        length = boxes[:, 3, None, None]
        dense = self._backend({"points": _swapped(crops.points * scale / length)})["dense"]
        return _swapped(dense) * length


def _swapped(points: Tensor) -> Tensor:
    x, y, z = points.unbind(2)
    return torch.stack([x, z, y], 2)
