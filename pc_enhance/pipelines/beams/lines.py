"""Grouping points into beams, once the warp has made each beam a level line."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d, pad

from pc_enhance.cloud.records import MAX_BEAMS

#: The beam number of a point that lies on none.
OFF_BEAM = MAX_BEAMS
#: Fewer returns than this are strays, not a beam.
MIN_RETURNS = 8

_BIN = math.radians(0.02)
_BINS = 9000
#: A point belongs to a peak within this many times the blur.
_REACH = 8
_WIDEST_BEND = math.radians(2.5)
#: As shares of the gap to the next beam: a point is close to its line, or still on it.
_CLOSE, _ON_BEAM = 0.2, 0.4


class Lines(NamedTuple):
    beam: Tensor  # (N,): 0 is the highest
    elevation: Tensor  # (MAX_BEAMS,): descending; meaningless past `total`
    total: Tensor  # how many beams
    #: The share of usable points that lie close to their line: about 0.4 by chance.
    sharpness: Tensor


def cluster(elevation: Tensor, azimuth: Tensor, usable: Tensor, blur: int) -> Tensor:
    """Number the points by beam, from the bottom, or OFF_BEAM."""
    return _join_pieces(_nearest_peak(elevation, usable, blur), elevation, azimuth)


def nearest_line(elevation: Tensor, known: Tensor, blur: int) -> Tensor:
    """Number the points by the `known` elevations of another scan's `Lines`, or OFF_BEAM."""
    borders = torch.zeros(_BINS, dtype=torch.int64, device=known.device)
    borders.scatter_add_(0, _bins((known[1:] + known[:-1]) / 2), borders.new_ones(MAX_BEAMS - 1))
    group = (MAX_BEAMS - 1 - borders.cumsum(0)).index_select(0, _bins(elevation))
    is_near = (elevation - known.index_select(0, group)).abs() <= _REACH * blur * _BIN
    return torch.where(is_near, group, OFF_BEAM)


def _bins(elevation: Tensor) -> Tensor:
    return (elevation / _BIN + _BINS / 2).long().clamp(0, _BINS - 1)


def _join_pieces(group: Tensor, elevation: Tensor, azimuth: Tensor) -> Tensor:
    """Join close groups that seldom share an azimuth: they are one beam with a bend left in it."""
    degree = (azimuth.rad2deg() + 180).long().clamp(0, 359)
    seen = elevation.new_zeros((MAX_BEAMS + 1) * 360).index_fill_(0, group * 360 + degree, 1)
    seen = seen.view(-1, 360)[:MAX_BEAMS]
    extent, shared = seen.sum(1), (seen[1:] * seen[:-1]).sum(1)
    mean, _ = _means(elevation, group)
    same = (shared < 0.5 * torch.minimum(extent[1:], extent[:-1])) & (mean.diff() < _WIDEST_BEND)
    joined = pad(pad((~same).cumsum(0), (1, 0)), (0, 1), value=OFF_BEAM)
    return joined.index_select(0, group)


def _means(elevation: Tensor, group: Tensor) -> tuple[Tensor, Tensor]:
    """Each group's mean elevation and size."""
    ones = torch.ones_like(elevation, dtype=torch.float64)
    size = ones.new_zeros(MAX_BEAMS + 1).index_add_(0, group, ones)[:MAX_BEAMS]
    total = ones.new_zeros(MAX_BEAMS + 1).index_add_(0, group, elevation.double())[:MAX_BEAMS]
    return (total / size.clamp(min=1)).float(), size


def _nearest_peak(elevation: Tensor, usable: Tensor, blur: int) -> Tensor:
    """Number each point by its nearest peak of the histogram, smoothed over 2 blur + 1 bins."""
    bins = _bins(elevation)
    counts = elevation.new_zeros(_BINS).index_add_(0, bins, usable.float())
    mass = _box_sum(counts, blur)
    position = torch.arange(_BINS, device=elevation.device)
    # The ramp breaks ties, so that a flat top gives one peak.
    height = _box_sum(mass, blur).double() + position / (2 * _BINS)
    is_peak = (height == _window_max(height, 3 * blur)) & (mass >= MIN_RETURNS)
    # A faint peak within a degree of a strong one is that beam's tail, or strays at the seam.
    strongest = _window_max(mass.view(-1, 10).amax(1), 5)[:, None]
    is_peak &= (mass.view(-1, 10) > 0.03 * strongest).flatten()

    below = torch.where(is_peak, position, -_BINS).cummax(0).values
    above = torch.where(is_peak, position, 2 * _BINS).flip(0).cummin(0).values.flip(0)
    nearest = is_peak.cumsum(0) - (position - below <= above - position).long()
    near_enough = torch.minimum(position - below, above - position) <= _REACH * blur
    nearest = torch.where(near_enough & (nearest < MAX_BEAMS), nearest, OFF_BEAM)
    return torch.where(usable, nearest.index_select(0, bins), OFF_BEAM)


def _box_sum(values: Tensor, radius: int) -> Tensor:
    total = pad(values.double(), (radius + 1, radius)).cumsum(0)
    return total[2 * radius + 1 :] - total[: len(values)]


def _window_max(values: Tensor, radius: int) -> Tensor:
    return max_pool1d(values[None], 2 * radius + 1, stride=1, padding=radius)[0]


def order_lines(elevation: Tensor, usable: Tensor, group: Tensor, blur: int) -> Lines:
    """Turn groups, numbered anyhow, into beams, which may be wider with more `blur`."""
    widest = 2 * (1 + blur) * _BIN
    group = torch.where(usable, group, OFF_BEAM)
    mean, size = _means(elevation, group)
    exists = size >= MIN_RETURNS
    # Absent groups sort last, far enough down to be no beam's neighbour.
    mean = torch.where(exists, mean, -10.0)
    mean, order = mean.sort(descending=True, stable=True)
    rank = torch.where(exists, order.argsort(), OFF_BEAM)
    beam = pad(rank, (0, 1), value=OFF_BEAM).index_select(0, group)

    gaps = pad(-mean.diff(), (1, 1), value=10.0)
    room = pad(torch.minimum(gaps[1:], gaps[:-1]).clamp(max=widest / _CLOSE), (0, 1))
    miss = (elevation - pad(mean, (0, 1)).index_select(0, beam)).abs()
    room = room.index_select(0, beam)
    sharpness = (miss < _CLOSE * room).sum() / usable.sum().clamp(min=1)
    beam = torch.where(miss < _ON_BEAM * room, beam, OFF_BEAM)
    return Lines(beam, mean, exists.sum(), sharpness)
