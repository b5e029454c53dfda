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
    span: Tensor  # (2,): see `across`
    pivot: Tensor  # (): a typical nearness; an error in height costs least near it
    seam: Tensor  # (): the azimuth at which the sweep begins and ends

    @staticmethod
    def flat(points: Polar, seam: Tensor) -> "Warp":
        weight = points.usable.float()
        weight = weight / weight.sum().clamp(min=1)
        middle = (points.slope * weight).sum()
        spread = 2 * ((points.slope - middle).square() * weight).sum().sqrt() + 1e-3
        pivot = (points.nearness.log() * weight).sum().exp()
        span = torch.stack([spread - middle, torch.ones_like(middle)]) / (2 * spread)
        return Warp(weight.new_zeros(3, KNOTS), span, pivot, seam)

    def height(self, level: Tensor) -> Tensor:
        return _interpolate(self.knots[0], *_knot(self.across(level)))

    def reach(self, azimuth: Tensor) -> Tensor:
        """How far the sensor stood towards this azimuth, in metres."""
        return _interpolate(self.knots[1], *_knot(self.turns(azimuth)))

    def level(self, points: Polar) -> Tensor:
        knot = _knot(self.turns(points.azimuth))
        reach, tilt = (_interpolate(values, *knot) for values in self.knots[1:])
        stretch = (1 - points.nearness * reach).clamp(min=0.2).reciprocal()
        start, lever = (points.slope - tilt) * stretch, (points.nearness - self.pivot) * stretch
        level = start
        for _ in range(2):
            level = start.addcmul(lever, self.height(level), value=-1)
        return level

    def offset(self) -> Tensor:
        """Roughly how far the lasers are from the origin, in metres; sideways counts fourfold."""
        height, reach, _ = self.knots.square().mean(1)
        return (height + 16 * reach).sqrt()

    def turns(self, azimuth: Tensor) -> Tensor:
        """From the seam, in [0, 1)."""
        return ((azimuth - self.seam) / math.tau + 2).frac()

    def across(self, level: Tensor) -> Tensor:
        """From the first height knot, at 0, to the last, at 1."""
        return self.span[0].addcmul(level, self.span[1])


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
    turns = warp.turns(points.azimuth)
    keys, order = sort_keys((group + 1).clamp(min=0) << 16 | (turns * 65_535).long())
    group = keys >> 16
    ordered = torch.stack([points.slope, level, points.nearness, turns]).gather(
        1, order.expand(4, -1)
    )
    # (2 ends, pairs) each
    ends = torch.stack([ordered[:, lag:], ordered[:, :-lag]], 1)
    _, level, nearness, turns = ends
    target, _, nearer, turned = ends[:, 0] - ends[:, 1]

    # Both points take one level: with a level each, a warp that squashes all beams fits best.
    shared = level.mean(0, keepdim=True)
    sign = torch.arange(1, -2, -2, device=shared.device)[:, None]
    # Five terms: the height, and the reach and the tilt at either end.
    knot, share = _knot(torch.cat([warp.across(shared), turns, turns]))
    knot[1:] += KNOTS
    knot[3:] += KNOTS
    factors = torch.cat([nearer[None], -sign * shared * nearness, sign.expand_as(turns)])
    design, onward = shared.new_zeros(3 * KNOTS, len(target)), factors * share
    design.scatter_add_(0, knot, factors - onward).scatter_add_(0, knot + 1, onward)

    paired = (group[lag:] == group[:-lag]) & (group[lag:] > 0)
    trust = paired / (_damping(nearer, apart) * _damping(turned, 3 * apart)).square()
    penalty, knots = _penalty(design), warp.knots.flatten()
    for tolerance in (noise, noise / 3):
        weighted = design * (trust / _damping(target.addmv(design.T, knots, alpha=-1), tolerance))
        normal = (weighted @ design.T).double() + penalty
        factor = cholesky_ex(normal).L
        # Two plain solves, because cholesky_solve may wait for a GPU to report its status.
        half = solve_triangular(factor, (weighted @ target).double()[:, None], upper=False)
        solved = solve_triangular(factor.T, half, upper=True)
        knots = solved[:, 0].float().nan_to_num(0, 0, 0).clamp(-5, 5)
    return warp._replace(knots=knots.view(3, KNOTS))


def _damping(size: Tensor, tolerance: float) -> Tensor:
    return 1 + (size / tolerance).square()


def _penalty(like: Tensor) -> Tensor:
    identity = torch.eye(KNOTS, dtype=torch.float64, device=like.device)
    steps = identity.diff(dim=0)
    roughness = steps.T @ steps
    blocks = zip(_SIZE_PENALTY, _STEP_PENALTY, strict=True)
    return torch.block_diag(*(size * identity + step * roughness for size, step in blocks))
