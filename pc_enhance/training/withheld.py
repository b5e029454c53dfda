"""Training examples for `lidar`: columns of a thinned scan, with the returns that were withheld."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pc_enhance.models.pufm.lidar_inputs import Frame, returned
from pc_enhance.pipelines.beams.columns import existing_columns, gather_columns, tap_offsets
from pc_enhance.pipelines.beams.image import CELLS_PER_STEP, Image
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.beams.scan import resolve_scan
from pc_enhance.pipelines.sensor_cloud import SensorCloud

#: Azimuth steps to each side at which the true returns are kept, for judging a new point.
TRUTH_REACH = 2
#: The rho of a return that is missing.
NOWHERE = 1e4


class DenseScan(NamedTuple):
    values: Tensor  # (4, N): x, y, z, intensity
    beam: Tensor
    beams: int
    image: Image

    @staticmethod
    def of(points: np.ndarray) -> "DenseScan | None":
        cloud = SensorCloud.of(points)
        scan = cloud.scan()
        if scan is None:
            return None
        nothing = torch.empty(0)
        image = Image(scan.image.point.int(), nothing, nothing, scan.image.width)
        beam, count = scan.lines.beam.short(), int(scan.lines.total)
        return DenseScan(torch.from_numpy(cloud.values), beam, count, image)


class Examples(NamedTuple):
    depth: Tensor
    brightness: Tensor
    frame: Tensor
    #: (C, 3, ratio + 1, 2 TRUTH_REACH + 1): rho, z and sideways offset of the true returns, on
    #: the column's own two beams and those between.
    truth: Tensor
    #: (C, ratio - 1): False for seeds below the dense scan's last beam.
    known: Tensor

    def at(self, rows: Tensor) -> "Examples":
        return Examples(*(part.index_select(0, rows) for part in self))


def withhold(
    dense: DenseScan, ratio: int, count: int, rng: np.random.Generator, stride: int = 1
) -> Examples | None:
    """Keep one beam in `ratio`, and draw up to `count` of the columns that inference would see.

    With a `stride`, the dense scan stands for a sensor that has only one beam in so many.
    """
    period = ratio * stride
    is_kept = (dense.beam % period == rng.integers(period)) & (dense.beam != OFF_BEAM)
    kept = is_kept.nonzero()[:, 0]
    values, beam = dense.values[:, kept], dense.beam[kept].long()
    # Thinned beams are told apart as at run time. A whole scan's may have needed its ring field.
    hints = [beam] if period == 1 else []
    scan = resolve_scan(values[:3], values[3], hints) if len(kept) > 1 else None
    if scan is None:
        return None
    numbers = torch.nonzero(existing_columns(scan))[:, 0]
    numbers = numbers[np.sort(rng.permutation(len(numbers))[:count])]
    # Skipping pulses gives the coarser azimuth steps of other sensors.
    skip = int(rng.choice([1, 2], p=[0.85, 0.15]))
    taps = (tap_offsets() * skip).clamp(tap_offsets()[0], tap_offsets()[-1])
    columns = gather_columns(scan, numbers, taps)
    Frame(*columns.frame.T).step.mul_(skip)
    Frame(*columns.frame.T).stagger.div_(skip)

    upper, lower = columns.ends.T
    top = torch.where(upper >= 0, beam[upper], beam[lower] - period)
    rows = top[:, None] + stride * torch.arange(ratio + 1)
    cells = dense.image.cell(rows.clamp(0, dense.beams), columns.azimuth[:, None])
    sideways = torch.arange(-TRUTH_REACH, TRUTH_REACH + 1) * CELLS_PER_STEP
    point = dense.image.point[cells[:, :, None] + sideways]
    x, y, z = dense.values[:3].index_select(1, point.flatten().clamp(min=0)).view(3, *point.shape)
    cos, sin = columns.azimuth.cos()[:, None, None], columns.azimuth.sin()[:, None, None]
    truth = torch.stack(
        [torch.where(point >= 0, x * cos + y * sin, NOWHERE), z, y * cos - x * sin], 1
    )

    # A beam that saw nothing at all leaves a double gap, whose seeds match no withheld beam.
    neighbours = (top >= 0) & ((lower < 0) | (beam[lower] == top + period))
    known = (rows[:, 1:-1] < dense.beams) & neighbours[:, None]
    return Examples(columns.depth, columns.brightness, columns.frame, truth, known)


def augment(examples: Examples, reshape: bool, rng: np.random.Generator) -> Examples:
    """Mirror, and vary the intensity. `reshape` also makes it another sensor in another world."""
    depth, brightness, frame, truth, known = examples
    fields = Frame(*frame.T)
    if rng.random() < 0.5:
        depth, brightness, truth = depth.flip(2), brightness.flip(2), truth.flip(3)
        fields = fields._replace(stagger=-fields.stagger)
    if rng.random() < 0.25:
        brightness = torch.zeros_like(brightness)
    elif reshape:
        brightness = (brightness ** rng.uniform(0.6, 1.8) * rng.uniform(0.8, 1.1)).clamp(max=3)
    if reshape:
        scale, stretch = math.exp(rng.uniform(-0.5, 0.35)), math.exp(rng.uniform(-0.35, 0.45))
        drop = fields.parallax * rng.choice([1, 1, 0.8, 0])
        depth = depth + math.log(scale) * returned(depth)
        rho, z, sideways = truth.unbind(1)
        truth = scale * torch.stack([rho, stretch * (z - drop[:, None, None]), sideways], 1)
        fields = fields._replace(
            slope=stretch * fields.slope,
            slope_change=stretch * fields.slope_change,
            parallax=scale * stretch * (fields.parallax - drop),
            parallax_change=scale * stretch * fields.parallax_change,
        )
    return Examples(depth, brightness, torch.stack(fields, 1), truth, known)
