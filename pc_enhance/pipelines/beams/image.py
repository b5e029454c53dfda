"""The range image: for any beam and azimuth, the nearest return."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.cloud.records import MAX_BEAMS
from pc_enhance.models.pufm.lidar_inputs import NO_RETURN, TAPS
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.beams.polar import Polar
from pc_enhance.pipelines.beams.sweep import TURN_BITS, Sweep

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
    """Each return covers the cells that it is nearest to, up to 3/4 of its beam's step away."""
    beam, stride = sweep.key >> TURN_BITS, width + 2 * _MARGIN
    # In cells from the middle of its row's first one.
    place = (sweep.key & ((1 << TURN_BITS) - 1)) * (width / ((1 << TURN_BITS) - 1)) - 0.5
    reach = pad(sweep.beam_step * (0.75 / math.tau * width), (0, 1)).index_select(0, beam)
    first, last = (place - reach).clamp(min=0), (place + reach).minimum(width)
    halfway, same = (place[1:] + place[:-1]) / 2, beam[1:] == beam[:-1]
    first[1:] = first[1:].maximum(halfway * same)
    last[:-1] = last[:-1].minimum(halfway.where(same, width))

    # The running sum of these changes names the return, counted from 1.
    on_beam = beam != OFF_BEAM
    row, name = (beam * on_beam + _ABOVE) * stride + _MARGIN, (sweep.point + 1) * on_beam
    changes = name.new_zeros(cells).scatter_add_(0, row + first.ceil().long(), name)
    named = changes.scatter_add_(0, row + last.ceil().long(), -name).cumsum(0)
    _wrap(named, width)

    depth = pad(-points.nearness.log(), (1, 0), value=NO_RETURN).index_select(0, named)
    brightness = pad(_brightness(intensity, points.usable), (1, 0)).index_select(0, named)
    return Image(named - 1, depth, brightness, width)


def _wrap(cells: Tensor, width: Tensor) -> None:
    """Fill each row's margins from its far side."""
    stride = width + 2 * _MARGIN
    rows = torch.arange(_ABOVE + MAX_BEAMS, device=cells.device) * stride
    # Rows past the end stand in for the first, which is empty.
    left = (rows * (rows + stride <= len(cells)))[:, None] + torch.arange(
        _MARGIN, device=cells.device
    )
    left = left.flatten()
    cells.scatter_(0, left, cells.gather(0, left + width))
    cells.scatter_(0, left + (width + _MARGIN), cells.gather(0, left + _MARGIN))


def _brightness(intensity: Tensor, usable: Tensor) -> Tensor:
    """Intensity on a scale that does not depend on the driver's units. Constant reads as absent."""
    value = intensity.nan_to_num(0, 0, 0).clamp(0, 1e9) * usable
    mean = value.sum() / usable.sum().clamp(min=1)
    varies = value.max() > 1.01 * mean
    return (value / mean.clamp(min=1e-12)).clamp(max=9).sqrt() * varies
