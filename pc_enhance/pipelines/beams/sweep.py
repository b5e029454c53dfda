"""Putting each beam's returns in azimuth order, and measuring their spacing."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.cloud.records import MAX_BEAMS
from pc_enhance.ops.sort import sort_keys
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.beams.polar import Polar

TURN_BITS = 20
TICKS_PER_RADIAN = ((1 << TURN_BITS) - 1) / math.tau
#: Returns closer in azimuth than this are echoes of one pulse.
_ECHO = math.radians(0.02)
_STEP_BINS, _STEP_BINS_PER_E = 96, 16


class Sweep(NamedTuple):
    """One return per pulse, by beam and then azimuth. The rest follow with beam OFF_BEAM."""

    key: Tensor  # beam << TURN_BITS | azimuth in ticks, ascending
    point: Tensor  # each one's place in the cloud
    beam_step: Tensor  # (MAX_BEAMS,): radians between pulses, which some sensors vary by beam
    step: Tensor  # (): the same over all beams
    #: The share of neighbours at much the same slope. A warp can fold a bare plane into lines,
    #: but their points then jump about.
    smoothness: Tensor


def ticks(azimuth: Tensor) -> Tensor:
    return ((azimuth + math.pi) * TICKS_PER_RADIAN).long().clamp(0, (1 << TURN_BITS) - 1)


def order_sweep(points: Polar, beam: Tensor) -> Sweep:
    key, index = sort_keys(beam << TURN_BITS | ticks(points.azimuth))
    nearness = points.nearness.index_select(0, index)
    echo = key.diff() < _ECHO * TICKS_PER_RADIAN
    nearer = nearness.diff() > 0
    hidden = pad(echo & nearer, (0, 1)) | pad(echo & ~nearer, (1, 0))
    key, kept = sort_keys(torch.where(hidden, OFF_BEAM << TURN_BITS, key))
    index = index.index_select(0, kept)

    beam = key >> TURN_BITS
    beam = torch.where(beam[1:] == beam[:-1], beam[1:], OFF_BEAM)
    spacing = (key.diff().clamp(min=1) / (_ECHO * TICKS_PER_RADIAN)).log() * _STEP_BINS_PER_E
    bins = beam * _STEP_BINS + spacing.long().clamp(0, _STEP_BINS - 1)
    counts = spacing.new_zeros((MAX_BEAMS + 1) * _STEP_BINS)
    counts = counts.index_add_(0, bins, torch.ones_like(spacing)).view(-1, _STEP_BINS)[:MAX_BEAMS]
    step = _median_step(counts.sum(0))

    smooth = points.slope.index_select(0, index).diff().abs() < math.radians(0.5)
    smoothness = (smooth & (beam != OFF_BEAM)).sum() / counts.sum().clamp(min=1)
    return Sweep(key, index, _median_step(counts).clamp(step, 4 * step), step, smoothness)


def _median_step(counts: Tensor) -> Tensor:
    below = counts.cumsum(-1)
    median = (below < 0.55 * below[..., -1:]).sum(-1)  # over a half: echoes may be half of all
    return _ECHO * ((median + 0.5) / _STEP_BINS_PER_E).exp()
