"""The blind zone that a vehicle's own body leaves in its LiDAR's scans."""

import math

import numpy as np
import torch
from torch import Tensor

from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.training.withheld import DenseScan


def shadowed(dense: DenseScan, rng: np.random.Generator) -> DenseScan:
    """The scan from above a random roof, as a driver that crops the vehicle's returns gives it.

    Without this the model carries the road on into the blind zone, where nothing was measured.
    """
    hidden = _under_roof(dense.values[:3], rng)
    point = dense.image.point
    seen = torch.where(hidden[point.clamp(min=0)], -1, point)
    beam = dense.beam.masked_fill(hidden, OFF_BEAM)
    return dense._replace(beam=beam, image=dense.image._replace(point=seen))


def _under_roof(xyz: Tensor, rng: np.random.Generator) -> Tensor:
    x, y, z = xyz
    yaw, mast = rng.uniform(0, math.tau), rng.uniform(0.2, 0.8)
    front, back, half_width = rng.uniform(0.5, 2.5), rng.uniform(0.5, 3), rng.uniform(0.5, 1.1)
    # Where each ray crosses the roof's plane.
    share = mast / (-z).clamp(min=1e-6)
    along = share * (x * math.cos(yaw) + y * math.sin(yaw))
    across = share * (y * math.cos(yaw) - x * math.sin(yaw))
    return (along < front) & (along > -back) & (across.abs() < half_width)
