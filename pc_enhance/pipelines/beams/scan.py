"""A cloud taken apart into beams: everything that seeding needs to know about it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.pipelines.beams.image import Image, image_size, render
from pc_enhance.pipelines.beams.lines import Lines
from pc_enhance.pipelines.beams.polar import Polar, to_polar
from pc_enhance.pipelines.beams.recovery import Beams, recover_beams
from pc_enhance.pipelines.beams.sweep import Sweep, order_sweep
from pc_enhance.pipelines.beams.warp import Warp
from pc_enhance.pipelines.stages import Stage, direct

#: Radians between pulses, about 3 degrees. Sparser than this, a beam shows no surface.
_COARSEST_STEP = 0.05
_ROUGHEST = 0.7


class Returns(NamedTuple):
    xyz: Tensor  # (3, N), about the sensor and along its axes
    intensity: Tensor
    points: Polar
    hints: Sequence[Tensor]  # guesses at each point's beam


class Scan(NamedTuple):
    xyz: Tensor  # (3, N)
    points: Polar
    lines: Lines
    warp: Warp
    sweep: Sweep
    image: Image


def resolve_scan(xyz: Tensor, intensity: Tensor, hints: Sequence[Tensor] = ()) -> Scan | None:
    """From points (3, N) about the sensor; None if they show no beams."""
    returns = Returns(xyz, intensity, to_polar(xyz), hints)
    beams = recover_beams(returns.points, hints)
    return scan_along(returns, beams) if beams else None


def scan_along(
    returns: Returns, beams: Beams, stage: Stage = direct, padded: Callable[[int], int] = int
) -> Scan | None:
    """None if the beams are not those of a sweep. Reads sizes back."""
    xyz, intensity, points, _ = returns
    sweep = stage(order_sweep, points, beams.lines.beam)
    step = float(sweep.step)
    if step > _COARSEST_STEP or float(sweep.smoothness) < _ROUGHEST:
        return None
    width, cells = image_size(beams.count, step)
    width_on_device = torch.full((), width, device=xyz.device)
    image = stage(render, points, intensity, sweep, width_on_device, padded(cells))
    return Scan(xyz, points, beams.lines, beams.warp, sweep, image)
