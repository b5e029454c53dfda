"""Recovering beams from a hint (a ring field, or rows and columns) or from geometry alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from pc_enhance.pipelines.beams.lines import OFF_BEAM, Lines, cluster, order_lines
from pc_enhance.pipelines.beams.polar import Polar
from pc_enhance.pipelines.beams.warp import Round, Warp, refit
from pc_enhance.pipelines.stages import Stage, direct

MIN_BEAMS = 3
#: Sharpness at which the search stops, and under which its best result is refused.
_SHARP, _BLURRED = 0.97, 0.8
#: Neighbours within a band this narrow are on one beam even on 128-beam sensors.
_BAND = math.radians(0.1)
_FEWEST_SAMPLES, _MOST_SAMPLES = 4096, 16384


class Attempt(NamedTuple):
    rounds: tuple[Round, ...]
    blur: int  # histogram bins of 0.02 degrees
    #: Start afresh, with the sweep's seam at the first point, as drivers write it, or behind the
    #: sensor, as in KITTI. None goes on from the best warp so far.
    seam: Literal["first", "behind"] | None = None


_NEAR, _FAR, _FARTHER = Round(1, 0.005, 1e-3), Round(3, 0.03, 1e-3), Round(9, 0.1, 5e-4)
#: Most scans need only the first. Motion compensation may need the next two, and coordinates that
#: were rounded or jittered the last two.
_FROM_GEOMETRY = (
    Attempt((_NEAR, _FAR), 1, "first"),
    Attempt((_NEAR, _FAR), 1, "behind"),
    Attempt((_NEAR, _FAR, _FAR, _FARTHER, _FARTHER), 1),
    Attempt((), 4),
    Attempt((), 12),
)
_FROM_HINT = (Attempt((_NEAR, _FAR), 12, "first"), Attempt((_FAR, _FARTHER), 12))


@dataclass(frozen=True)
class Beams:
    lines: Lines
    warp: Warp
    count: int
    sharpness: float


def recover_beams(
    points: Polar, hints: Sequence[Tensor] = (), stage: Stage = direct
) -> Beams | None:
    """Find the beams, or None if there are none. Reads two numbers back after each attempt.

    A hint numbers each point's beam in any order, and is used only if the geometry bears it out.
    """
    found = []
    for hint in (*hints, None):
        found.append(_search(points, hint, stage))
        if found[-1].sharpness >= _SHARP:
            break
    best = max(found, key=lambda beams: beams.sharpness)
    return best if best.sharpness >= _BLURRED else None


def _search(points: Polar, hint: Tensor | None, stage: Stage) -> Beams:
    best = None
    for attempt in _FROM_GEOMETRY if hint is None else _FROM_HINT:
        start = None if attempt.seam or best is None else best.warp
        warp, lines = stage(_attempt, points, hint, start, attempt)
        count = int(lines.total)
        sharpness = float(lines.sharpness) if count >= MIN_BEAMS else 0.0
        if best is None or sharpness > best.sharpness:
            best = Beams(lines, warp, count, sharpness)
        if best.sharpness >= _SHARP:
            break
    assert best is not None
    return best


def _attempt(
    points: Polar, hint: Tensor | None, warp: Warp | None, attempt: Attempt
) -> tuple[Warp, Lines]:
    index = _spread_sample(points.usable)
    sample = points.at(index)
    level = sample.slope if warp is None else warp.level(sample)
    if warp is None:
        first = points.azimuth[0]
        warp = Warp.flat(sample, first if attempt.seam == "first" else first * 0 + math.pi)
    for number, fit in enumerate(attempt.rounds):
        if number:
            level = warp.level(sample)
        if hint is None:
            group = ((level.atan() + math.pi / 2) / _BAND).long()
        else:
            group = hint.index_select(0, index)
            group = torch.where(group == OFF_BEAM, -1, group)
        warp = refit(warp, sample, level, torch.where(sample.usable, group, -1), fit)

    elevation = warp.level(points).atan()
    if hint is None:
        group = cluster(elevation, points.azimuth, points.usable, attempt.blur)
    else:
        group = hint
    widest = math.radians(0.04 + 0.04 * attempt.blur)
    return warp, order_lines(elevation, points.usable, group, widest)


def _spread_sample(usable: Tensor) -> Tensor:
    """An eighth of the points, in golden-ratio strides, which no firing order resonates with."""
    size = min(max(len(usable) // 8, _FEWEST_SAMPLES), _MOST_SAMPLES, len(usable))
    position = torch.arange(len(usable), device=usable.device)
    unpadded = (position * usable).max() + 1
    return ((position[:size].double() * (math.sqrt(5) - 1) / 2).frac() * unpadded).long()
