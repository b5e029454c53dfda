"""The flow of `surface` over whole clouds (B, N, 3), as both training and inference run it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.models.pufm.local_frames import TINY, dot, neighbour_offsets, tangent_frame
from pc_enhance.models.pufm.surface import CURRENT, MEASURED
from pc_enhance.ops.points import gather_points, nearest_neighbours

#: Called as `SurfaceNet` is.
Field = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
_NEIGHBOURS = 10
_ROWS = 32_768
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Step(NamedTuple):
    t: float
    steps: int
    ratio: int


class Measured(NamedTuple):
    xyz: Tensor  # (B, N, 3)
    #: (B, N): the mean distance to a point's neighbours, about 1.2 / sqrt(density) on a surface.
    spacing: Tensor
    #: (B, N): the same, but for a stray point that of the surface that it strayed from.
    reach: Tensor
    #: (B, N): the neighbours' mean height over the tangent plane, in spacings; or theirs, if more.
    roughness: Tensor
    frames: Tensor  # (B, N, 3 axes, 3)

    @staticmethod
    def of(xyz: Tensor) -> "Measured":
        around = nearest_neighbours(xyz, xyz, _NEIGHBOURS + 1)[..., 1:]
        parts = zip(xyz.split(_ROWS, 1), around.split(_ROWS, 1), strict=True)
        described = [_describe(xyz, *part) for part in parts]
        spacing, roughness, frames = (torch.cat(x, 1) for x in zip(*described, strict=True))
        nearby = gather_points(torch.stack([spacing.log(), roughness], 2), around).mean(2)
        reach = spacing.minimum(1.3 * nearby[..., 0].exp())
        return Measured(xyz, spacing, reach, roughness.maximum(nearby[..., 1]), frames)

    def seeds(self, sources: Tensor, ratio: int) -> Tensor:
        """(B, S (ratio - 1), 3): a sunflower on the tangent plane of each of `sources` (S,)."""
        number = torch.arange(1, ratio, device=self.xyz.device)
        angle, radius = _GOLDEN_ANGLE * number, 0.45 * ((number + 0.5) / ratio).sqrt()
        axes = self.frames[:, sources, None] * self.reach[:, sources, None, None, None]
        along, across = (radius * angle.cos())[:, None], (radius * angle.sin())[:, None]
        offsets = along * axes[..., 0, :] + across * axes[..., 1, :]
        return (self.xyz[:, sources, None] + offsets).flatten(1, 2)


def _describe(xyz: Tensor, points: Tensor, around: Tensor) -> list[Tensor]:
    offsets = neighbour_offsets(xyz, points, around)
    distance = dot(offsets, offsets).sqrt()
    spacing = distance.mean(0) + TINY
    offsets /= spacing
    frames = tangent_frame(offsets, 1 / (0.5 + distance / spacing), offsets[:, 0])
    roughness = dot(offsets, frames[2, :, None]).abs().mean(0)
    parts = (spacing, roughness, frames.permute(2, 0, 1))
    return [part.unflatten(0, points.shape[:2]) for part in parts]


def velocity_at(
    network: Field,
    measured: Measured,
    state: Tensor,
    step: Step,
    rows: int = 1 << 20,
    share: slice = slice(None),
) -> tuple[Tensor, Tensor]:
    """The velocity (B, M, 3) and logits (B, M) of a `share` of the new points, `rows` at a time."""
    cloud, state = torch.cat([measured.xyz, state], 1), state[:, share]
    far = nearest_neighbours(measured.xyz, state, MEASURED)
    near = nearest_neighbours(cloud, state, CURRENT + 1)[..., 1:]
    described = torch.cat([measured.xyz, measured.spacing[..., None]], 2)
    parts = []
    for start in range(0, state.shape[1], rows):
        part = slice(start, start + rows)
        here = state[:, part, None]
        to_far = gather_points(described, far[:, part]) - torch.nn.functional.pad(here, (0, 1))
        to_near = (gather_points(cloud, near[:, part]) - here).flatten(0, 1)
        stage = torch.stack([to_near.new_full(to_near.shape[:1], v) for v in step], 1)
        outputs = network(to_far.flatten(0, 1), to_near, stage)
        parts.append([out.unflatten(0, (len(state), -1)) for out in outputs])
    velocity, logits = (torch.cat(pieces, 1) for pieces in zip(*parts, strict=True))
    return velocity, logits
