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
from pc_enhance.pipelines.stages import Replayed, steps_of
from pc_enhance.pipelines.vehicles.crops import Crops, crop
from pc_enhance.pipelines.vehicles.evidence import weigh
from pc_enhance.pipelines.vehicles.frames import out_of_boxes
from pc_enhance.pipelines.vehicles.rays import (
    Fan,
    Picked,
    around_boxes,
    fan_of,
    rays_towards,
    some_of,
)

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
        self._stage, self._step = Replayed(backend), steps_of(backend)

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

    def warm_up(self, xyz: np.ndarray, box: np.ndarray) -> None:
        """A CPU compiles kernels for each size of batch, which would stall a frame."""
        for size in range(self._graph.cpu_chunk if self._on_cpu else 1, 0, -1):
            self(xyz, np.tile(box, (size * thread_count(), 1)), fitted=False)

    def _run(self, fan: Fan, fitted: bool, boxes: Tensor) -> list[np.ndarray]:
        count = len(boxes)
        rows = count if self._on_cpu else bucket_for(count, self._graph.buckets)
        boxes = self._backend.upload(boxes[torch.arange(rows) % count])
        outputs = self._stage(self._complete, fan, boxes, fitted)
        return [part[:count].numpy() for part in self._backend.download(*outputs)]

    def _complete(self, fan: Fan, boxes: Tensor, fitted: bool) -> tuple[Tensor, ...]:
        flags, count = torch.full_like(boxes[:, 0], fitted), self._graph.config.input_points
        rays, around, crops = self._step(_cropped, fan, boxes, flags, count)
        shape = self._shape(crops, boxes)
        return self._step(_judged, shape, rays, around, crops, boxes, self._points)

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


def _cropped(fan: Fan, boxes: Tensor, fitted: Tensor, count: int) -> tuple[Picked, Picked, Crops]:
    rays = rays_towards(fan, boxes)
    around = around_boxes(rays, boxes)
    return rays, around, crop(around.xyz, around.valid, boxes, fitted, count)


def _judged(
    shape: Tensor, rays: Picked, around: Picked, crops: Crops, boxes: Tensor, most: int
) -> tuple[Tensor, ...]:
    """The fields of `Shapes`, with at most `most` points of each `shape` (M, G, 3)."""
    xyz = out_of_boxes(shape.transpose(1, 2), boxes)
    evidence, is_ghost = weigh(shape.transpose(1, 2), xyz, crops, rays, boxes)
    if most < shape.shape[1]:
        taken = farthest_points(shape, most)
        shape, is_ghost = gather_points(shape, taken), is_ghost.gather(1, taken)
        xyz = xyz.gather(2, taken[:, None].expand(-1, 3, -1))
    sources = some_of(around._replace(xyz=crops.local), crops.kept, _SOURCES)
    own = sources.xyz.where(sources.valid[:, None], 1e6).transpose(1, 2).contiguous()
    source_index = sources.rows.gather(1, nearest_neighbours(own, shape, 1)[:, :, 0])
    return xyz, source_index, is_ghost, torch.stack(evidence, 1)


def _swapped(points: Tensor) -> Tensor:
    x, y, z = points.unbind(2)
    return torch.stack([x, z, y], 2)
