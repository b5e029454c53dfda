"""Recovering beams from a hint (a ring field, or rows and columns) or from geometry alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from pc_enhance.pipelines.beams.lines import OFF_BEAM, Lines, cluster, nearest_line, order_lines
from pc_enhance.pipelines.beams.polar import Polar
from pc_enhance.pipelines.beams.warp import Round, Warp, refit
from pc_enhance.pipelines.stages import Stage, direct

MIN_BEAMS = 3
#: Sharpness at which the search stops, and under which its best result is refused.
_SHARP, BLURRED = 0.97, 0.8
#: That of a first attempt at beams that are there: about 0.4 by chance.
PROMISING = 0.6
#: How much sharpness a recalled fit may have lost.
_FADED = 0.01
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
    offset: float  # see `Warp.offset`
    blur: int
    #: Whether there is no need to search on.
    is_settled: bool


def recover_beams(points: Polar, hints: Sequence[Tensor] = ()) -> Beams | None:
    """Find the beams, or None if there are none."""
    tries = attempts(points, hints)
    best = best_of(next(tries), tries)
    return best if best.sharpness >= BLURRED else None


def best_of(best: Beams, others: Iterator[Beams]) -> Beams:
    """The sharpest. It takes no more of `others` than it must."""
    while not best.is_settled and (other := next(others, None)):
        best = other if other.sharpness > best.sharpness else best
    return best


def attempts(
    points: Polar,
    hints: Sequence[Tensor] = (),
    stage: Stage = direct,
    recalled: Beams | None = None,
) -> Iterator[Beams]:
    """Ever more laborious guesses at the beams. Reads three numbers back after each.

    A hint numbers each point's beam in any order, and is used only if the geometry bears it out.
    The `recalled` beams of another scan save the search, if this one bears them out as well.
    """
    if recalled and (again := recall(points, recalled, stage)):
        yield again
    for hint in (*hints, None):
        best: Beams | None = None
        for attempt in _FROM_GEOMETRY if hint is None else _FROM_HINT:
            start = None if attempt.seam or best is None else best.warp
            beams = _judged(*stage(_attempt, points, hint, start, attempt), attempt.blur)
            best = beams if best is None or beams.sharpness > best.sharpness else best
            yield beams


def recall(points: Polar, known: Beams, stage: Stage) -> Beams | None:
    """The `known` beams of another scan in this one, if it bears them out."""
    warp, blur = known.warp, known.blur
    again = _judged(*stage(_again, points, warp, known.lines.elevation, blur), blur)
    if again.sharpness < known.sharpness - _FADED:
        return None
    # With the first fit's sharpness, so that the bar does not sink from frame to frame.
    return replace(again, sharpness=known.sharpness, offset=0, is_settled=True)


def _judged(warp: Warp, lines: Lines, figures: Tensor, blur: int) -> Beams:
    count, sharpness, offset = figures.tolist()
    sharpness *= count >= MIN_BEAMS
    return Beams(lines, warp, int(count), sharpness, offset, blur, sharpness >= _SHARP)


def _again(points: Polar, warp: Warp, known: Tensor, blur: int) -> tuple[Warp, Lines, Tensor]:
    elevation = warp.level(points).atan()
    return _lined(points, warp, elevation, nearest_line(elevation, known, blur), blur)


def _attempt(
    points: Polar, hint: Tensor | None, warp: Warp | None, attempt: Attempt
) -> tuple[Warp, Lines, Tensor]:
    if warp is None or attempt.rounds:
        warp = _fitted(points, hint, warp, attempt)
    elevation, blur = warp.level(points).atan(), attempt.blur
    group = cluster(elevation, points.azimuth, points.usable, blur) if hint is None else hint
    return _lined(points, warp, elevation, group, blur)


def _lined(
    points: Polar, warp: Warp, elevation: Tensor, group: Tensor, blur: int
) -> tuple[Warp, Lines, Tensor]:
    lines = order_lines(elevation, points.usable, group, blur)
    return warp, lines, torch.stack([lines.total, lines.sharpness, warp.offset()])


def _fitted(points: Polar, hint: Tensor | None, warp: Warp | None, attempt: Attempt) -> Warp:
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
    return warp


def _spread_sample(usable: Tensor) -> Tensor:
    """An eighth of the points, in golden-ratio strides, which no firing order resonates with."""
    size = min(max(len(usable) // 8, _FEWEST_SAMPLES), _MOST_SAMPLES, len(usable))
    position = torch.arange(len(usable), device=usable.device)
    unpadded = (position * usable).max() + 1
    return ((position[:size].double() * (math.sqrt(5) - 1) / 2).frac() * unpadded).long()
