"""The warp that makes every beam a line of constant slope.

Two things bend beams as seen from the cloud's origin: lasers sit at different heights, and motion
compensation moves the sensor during the sweep. Both are linear in a few numbers,

    slope = level + (nearness - pivot) * height(level) - nearness * level * reach(az) + tilt(az),

where `level` is constant along a beam. So any two points of one beam give one linear equation,
and the warp can be fitted from neighbouring points before any beam is known.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular

from pc_enhance.ops.sort import sort_keys
from pc_enhance.pipelines.beams.polar import Polar

KNOTS = 25
#: Inverse variances, against a pair's weight of 1, for height, reach and tilt: of each knot's
#: value, and of the step between knots. They decide only what the points leave open.
_SIZE_PENALTY = (1e-7, 1e-6, 1e-2)
_STEP_PENALTY = (1e-4, 1e-5, 1.0)


class Warp(NamedTuple):
    knots: Tensor  # (3, KNOTS): height over level; reach and tilt over azimuth
    span: Tensor  # (2,): the levels of the first and last height knots
    pivot: Tensor  # (): a typical nearness; an error in height costs least near it
    seam: Tensor  # (): the azimuth at which the sweep begins and ends

    @staticmethod
    def flat(points: Polar, seam: Tensor) -> "Warp":
        weight = points.usable.float()
        weight = weight / weight.sum().clamp(min=1)
        middle = (points.slope * weight).sum()
        spread = 2 * ((points.slope - middle).square() * weight).sum().sqrt() + 1e-3
        pivot = (points.nearness.log() * weight).sum().exp()
        span = torch.stack([middle - spread, middle + spread])
        return Warp(weight.new_zeros(3, KNOTS), span, pivot, seam)

    def height(self, level: Tensor) -> Tensor:
        return _interpolate(self.knots[0], *self.level_knot(level))

    def sweep(self, azimuth: Tensor) -> tuple[Tensor, Tensor]:
        """The sensor's reach towards this azimuth, in metres, and its tilt."""
        knot = _knot(self.turns(azimuth))
        return _interpolate(self.knots[1], *knot), _interpolate(self.knots[2], *knot)

    def level(self, points: Polar) -> Tensor:
        reach, tilt = self.sweep(points.azimuth)
        slope, lever = points.slope - tilt, points.nearness - self.pivot
        shrink = (1 - points.nearness * reach).clamp(min=0.2)
        level = slope / shrink
        for _ in range(2):
            level = (slope - lever * self.height(level)) / shrink
        return level

    def offset(self) -> Tensor:
        """Roughly how far the lasers are from the origin, in metres; sideways counts fourfold."""
        height, reach, _ = self.knots.square().mean(1)
        return (height + 16 * reach).sqrt()

    def turns(self, azimuth: Tensor) -> Tensor:
        """From the seam, in [0, 1)."""
        return ((azimuth - self.seam) / math.tau + 2).frac()

    def level_knot(self, level: Tensor) -> tuple[Tensor, Tensor]:
        return _knot((level - self.span[0]) / (self.span[1] - self.span[0]))


def _knot(position: Tensor) -> tuple[Tensor, Tensor]:
    """The knot before a position in [0, 1], and the share of the next one."""
    scaled = (position * (KNOTS - 1)).clamp(0, KNOTS - 1.001)
    return scaled.long(), scaled.frac()


def _interpolate(values: Tensor, knot: Tensor, share: Tensor) -> Tensor:
    return values.index_select(0, knot).lerp(values[1:].index_select(0, knot), share)


class Round(NamedTuple):
    lag: int  # how far apart in azimuth order a pair's points are
    apart: float  # the difference in nearness up to which a pair counts fully
    noise: float  # the misfit in slope up to which it does


def refit(warp: Warp, points: Polar, level: Tensor, group: Tensor, fit: Round) -> Warp:
    """Fit the warp to pairs of points that share a group. Negative groups are left out."""
    lag, apart, noise = fit
    turn = (warp.turns(points.azimuth) * 65_535).long()
    keys, order = sort_keys((group + 1).clamp(min=0) << 16 | turn)
    points, level, group = points.at(order), level.index_select(0, order), keys >> 16
    paired = (group[lag:] == group[:-lag]) & (group[lag:] > 0)

    def change(values: Tensor) -> Tensor:
        return values[lag:] - values[:-lag]

    # Both points take one level: with a level each, a warp that squashes all beams fits best.
    shared = (level[lag:] + level[:-lag]) / 2
    turns = warp.turns(points.azimuth)
    knot, share = _knot(turns)
    terms = [(0, *warp.level_knot(shared), change(points.nearness))]
    for sign, end in ((1.0, slice(lag, None)), (-1.0, slice(None, -lag))):
        terms.append((1, knot[end], share[end], -sign * shared * points.nearness[end]))
        terms.append((2, knot[end], share[end], torch.full_like(shared, sign)))
    columns = torch.stack([row * KNOTS + at for row, at, _, _ in terms])
    shares = torch.stack([part for _, _, part, _ in terms])
    factors = torch.stack([factor for _, _, _, factor in terms])
    design = shared.new_zeros(3 * KNOTS, len(shared))
    design.scatter_add_(0, columns, factors * (1 - shares))
    design.scatter_add_(0, columns + 1, factors * shares)

    target = change(points.slope)
    trust = paired / (1 + (change(points.nearness) / apart).square()).square()
    trust = trust / (1 + (change(turns) / (3 * apart)).square()).square()
    penalty, knots = _penalty(design), warp.knots.flatten()
    for tolerance in (noise, noise / 3):
        weighted = design * (trust / (1 + ((target - knots @ design) / tolerance).square()))
        normal = (weighted @ design.T).double() + penalty
        factor = cholesky_ex(normal).L
        # Two plain solves, because cholesky_solve may wait for a GPU to report its status.
        half = solve_triangular(factor, (weighted @ target).double()[:, None], upper=False)
        solved = solve_triangular(factor.T, half, upper=True)
        knots = solved[:, 0].float().nan_to_num(0, 0, 0).clamp(-5, 5)
    return warp._replace(knots=knots.view(3, KNOTS))


def _penalty(like: Tensor) -> Tensor:
    identity = torch.eye(KNOTS, dtype=torch.float64, device=like.device)
    steps = identity.diff(dim=0)
    roughness = steps.T @ steps
    blocks = zip(_SIZE_PENALTY, _STEP_PENALTY, strict=True)
    return torch.block_diag(*(size * identity + step * roughness for size, step in blocks))
