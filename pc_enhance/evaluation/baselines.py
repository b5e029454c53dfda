"""Ways to densify a scan that need no training."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.config import UpsampleConfig
from pc_enhance.models.graph import Graph
from pc_enhance.models.pufm.lidar_graph import LidarGraph
from pc_enhance.models.pufm.lidar_inputs import (
    CENTRE,
    LOWER,
    UPPER,
    Centres,
    Frame,
    example_columns,
    returned,
    seed_fractions,
)
from pc_enhance.models.pufm.midpoints import midpoints
from pc_enhance.models.pufm.surface_flow import Measured
from pc_enhance.pipelines.beam_search import Found
from pc_enhance.pipelines.between_beams import BetweenBeams
from pc_enhance.pipelines.cores import conduct
from pc_enhance.pipelines.recognition import Look
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch

#: A cloud in any layout -> x y z (M, 3) of its measured and new points.
Method = Callable[[np.ndarray], np.ndarray]


class Interpolation(Graph):
    """The flow's start alone: straight lines between two beams' returns.

    It stops at a step in range over `largest_step`, a share, unless a neighbouring beam shows the
    step to be a slope such as the road.
    """

    input_names, output_names = LidarGraph.input_names, LidarGraph.output_names
    cpu_chunk, buckets = 65_536, LidarGraph.buckets

    def __init__(self, ratio: int, largest_step: float) -> None:
        super().__init__()
        self.ratio, self.largest_step = ratio, math.log1p(largest_step)

    def forward(self, depth: Tensor, brightness: Tensor, frame: Tensor) -> tuple[Tensor, ...]:
        seeds, centres = seed_fractions(self.ratio), Centres.of(depth)
        joined = returned(depth[:, UPPER, CENTRE]) & returned(depth[:, LOWER, CENTRE])
        steps = [centres.upper - centres.lower, *centres.bends(Frame(*frame.T))]
        joined &= torch.stack(steps).abs().amin(0) <= self.largest_step
        parts = torch.broadcast_tensors(centres.midpoints(seeds), seeds, joined.float())
        return tuple(part.T for part in parts)

    def example_inputs(self, batch: int) -> dict[str, Tensor]:
        return example_columns(batch)


def interpolation(ratio: int, largest_step: float = math.inf) -> Method:
    return between_beams(Interpolation(ratio, largest_step), ratio)


def between_beams(graph: Graph, ratio: int) -> Method:
    """`lidar`'s pipeline around any graph with its inputs and outputs, in float32 on the CPU."""
    between = _pipeline(graph, ratio)

    def densify(points: np.ndarray) -> np.ndarray:
        cloud, watch = SensorCloud.of(points), Stopwatch()
        found = between.find(Look(cloud), True, watch)
        new = [found.cloud.in_frame(between.densify(found, None, watch).xyz)] if found else []
        return np.hstack([cloud.values[:3], *new]).T

    return lambda points: conduct(CpuBackend.device, partial(densify, points))


def find_beams(cloud: SensorCloud) -> Found | None:
    """As `lidar` does, which estimates the sensor's pose where the frame is not its own."""
    between = _pipeline(Interpolation(2, math.inf), 2)
    return conduct(CpuBackend.device, partial(between.find, Look(cloud), True, Stopwatch()))


def _pipeline(graph: Graph, ratio: int) -> BetweenBeams:
    return BetweenBeams(CpuBackend(graph, False), UpsampleConfig.checked(ratio=ratio))


def neighbour_midpoints(ratio: int) -> Method:
    def densify(points: np.ndarray) -> np.ndarray:
        xyz = SensorCloud.of(points).values[:3].T
        return np.vstack([xyz, midpoints(torch.from_numpy(xyz)[None], ratio)[0].numpy()])

    return densify


def baselines(ratio: int) -> dict[str, Method]:
    return {
        "midpoints": neighbour_midpoints(ratio),
        "interpolation": interpolation(ratio),
        "interpolation, steps to 10%": interpolation(ratio, 0.1),
        "interpolation, steps to 3%": interpolation(ratio, 0.03),
    }


def for_shapes(ratio: int) -> dict[str, Method]:
    """The starts of the two flows: the paper's, without the measured points, and `surface`'s."""

    def tangent_planes(xyz: np.ndarray) -> np.ndarray:
        measured = Measured.of(torch.from_numpy(xyz).float()[None])
        return np.vstack([xyz, measured.seeds(torch.arange(len(xyz)), ratio)[0].numpy()])

    with_measured = neighbour_midpoints(ratio)
    return {
        "midpoints": lambda xyz: with_measured(xyz)[len(xyz) :],
        "tangent planes": tangent_planes,
    }
