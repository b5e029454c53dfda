"""The range image: for any beam and azimuth, the nearest return."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.models.pufm.lidar_inputs import NO_RETURN, TAPS
from pc_enhance.pipelines.beams.lines import MAX_BEAMS
from pc_enhance.pipelines.beams.polar import Polar
from pc_enhance.pipelines.beams.sweep import TICKS_PER_RADIAN, TURN_BITS, Sweep, ticks

#: Cells of half a step keep a look-up within a quarter step of the azimuth asked for.
CELLS_PER_STEP = 2
#: Columns repeated from the far side, so that a window never needs to wrap.
_MARGIN = CELLS_PER_STEP * max(TAPS) + 1
#: Empty rows above the first beam, and below the last.
_ABOVE, _BELOW = 1, 2


class Image(NamedTuple):
    """Rows of `width` cells and their margins, flattened."""

    point: Tensor  # the return's place in the cloud, or -1
    depth: Tensor  # log rho, or NO_RETURN
    brightness: Tensor  # 0 where there is no return or no intensity
    width: Tensor  # ()

    @property
    def stride(self) -> Tensor:
        return self.width + 2 * _MARGIN

    def cell(self, beam: Tensor, azimuth: Tensor) -> Tensor:
        column = ((azimuth / math.tau + 0.5) * self.width).long()
        return (beam + _ABOVE) * self.stride + column + _MARGIN


def image_size(beams: int, step: float) -> tuple[int, int]:
    """The width, and the number of cells."""
    width = round(CELLS_PER_STEP * math.tau / step)
    return width, (_ABOVE + beams + _BELOW) * (width + 2 * _MARGIN)


def render(points: Polar, intensity: Tensor, sweep: Sweep, width: Tensor, cells: int) -> Image:
    cell = torch.arange(cells, device=width.device, dtype=torch.int32)
    stride = (width + 2 * _MARGIN).int()
    row = cell.div(stride, rounding_mode="trunc")
    turns = ((cell - row * stride - _MARGIN + 0.5) / width + 1).frac()
    beam = (row - _ABOVE).long()
    wanted = beam * (1 << TURN_BITS) + ticks(turns * math.tau - math.pi)

    after = torch.searchsorted(sweep.key, wanted).clamp(1, len(sweep.key) - 1)
    halfway = sweep.key.index_select(0, after - 1) + sweep.key.index_select(0, after)
    nearest = after - (2 * wanted < halfway).long()
    key = sweep.key.index_select(0, nearest)
    reach = 0.75 * TICKS_PER_RADIAN * sweep.beam_step.index_select(0, beam.clamp(0, MAX_BEAMS - 1))
    found = ((key - wanted).abs() < reach) & (key >> TURN_BITS == beam) & (beam < MAX_BEAMS)

    point = torch.where(found, sweep.point.index_select(0, nearest), -1)
    depth = pad(-points.nearness.log(), (1, 0), value=NO_RETURN).index_select(0, point + 1)
    brightness = pad(_brightness(intensity, points.usable), (1, 0)).index_select(0, point + 1)
    return Image(point, depth, brightness, width)


def _brightness(intensity: Tensor, usable: Tensor) -> Tensor:
    """Intensity on a scale that does not depend on the driver's units. Constant reads as absent."""
    value = intensity.nan_to_num(0, 0, 0).clamp(0, 1e9) * usable
    mean = value.sum() / usable.sum().clamp(min=1)
    varies = value.max() > 1.01 * mean
    return (value / mean.clamp(min=1e-12)).clamp(max=9).sqrt() * varies
