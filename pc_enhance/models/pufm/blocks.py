"""The blocks of PUFM's U-Net. Points are (B, N, 3) and features (B, C, N).

Attributes are named as in the authors' checkpoints, which therefore load as they are.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pc_enhance.ops.points import ball_query, farthest_points, gather_points, nearest_neighbours

NEIGHBOURS = 16
#: The points in the inner and the outer ball, whose radius is twice as large.
_BALL_SIZES = (16, 32)


def grouped(features: Tensor, indices: Tensor) -> Tensor:
    """(B, C, N), (B, M, K) -> (B, C, M, K)"""
    return gather_points(features.transpose(1, 2), indices).permute(0, 3, 1, 2)


def _through(convolutions: nn.Module, norms: nn.Module, x: Tensor) -> Tensor:
    for convolution, norm in zip(convolutions.children(), norms.children(), strict=True):
        x = norm(convolution(x)).relu()
    return x


class TimeModulation(nn.Module):
    """Equation 8: a scale and a shift for each channel, from the time's embedding (B, 3)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self._layer = nn.Conv1d(width, width, 1)
        self._hyper_bias = nn.Linear(3, width, bias=False)
        self._hyper_gate = nn.Linear(3, width)

    def forward(self, features: Tensor, time: Tensor) -> Tensor:
        scale, shift = self._hyper_gate(time).sigmoid(), self._hyper_bias(time)
        return self._layer(features) * scale[..., None] + shift[..., None]


class SetAbstraction(nn.Module):
    """PointNet++'s step down: `count` centres, each described by two balls around it."""

    def __init__(self, count: int, radius: float, inputs: int, *widths: Sequence[int]) -> None:
        super().__init__()
        self.count, self.radii = count, (radius, 2 * radius)
        self.conv_blocks = nn.ModuleList(
            nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise((inputs + 3, *ball)))
            for ball in widths
        )
        self.bn_blocks = nn.ModuleList(nn.ModuleList(map(nn.BatchNorm2d, ball)) for ball in widths)

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        centres = gather_points(points, farthest_points(points, self.count))
        pooled = []
        for ball, (size, radius) in enumerate(zip(_BALL_SIZES, self.radii, strict=True)):
            inside = ball_query(points, centres, size, radius)
            offsets = (gather_points(points, inside) - centres[:, :, None]).permute(0, 3, 1, 2)
            group = torch.cat([grouped(features, inside), offsets], 1)
            pooled.append(_through(self.conv_blocks[ball], self.bn_blocks[ball], group).amax(3))
        return centres, torch.cat(pooled, 1)


class FeaturePropagation(nn.Module):
    """PointNet++'s step up: each point blends its three nearest coarse points."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.mlp_convs = nn.ModuleList(nn.Conv1d(a, b, 1) for a, b in pairwise(widths))
        self.mlp_bns = nn.ModuleList(map(nn.BatchNorm1d, widths[1:]))

    def forward(
        self, points: Tensor, skipped: Tensor | None, coarse: Tensor, features: Tensor
    ) -> Tensor:
        nearest = nearest_neighbours(coarse, points, 3)
        weights = 1 / ((gather_points(coarse, nearest) - points[:, :, None]).square().sum(3) + 1e-8)
        weights = weights / weights.sum(2, keepdim=True)
        blended = (grouped(features, nearest) * weights[:, None]).sum(3)
        joined = blended if skipped is None else torch.cat([skipped, blended], 1)
        return _through(self.mlp_convs, self.mlp_bns, joined)


class VectorAttention(nn.Module):
    """Attention over each point's neighbours, with a weight for every channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.q_conv, self.k_conv, self.v_conv = (nn.Conv1d(width, width, 1) for _ in range(3))
        self.geo_mlp, self.rel_mlp = (
            nn.Sequential(
                nn.Conv2d(inputs, width // 2, 1),
                nn.BatchNorm2d(width // 2),
                nn.ReLU(),
                nn.Conv2d(width // 2, width, 1),
            )
            for inputs in (3, width)
        )
        self.out_conv = nn.Sequential(
            nn.Conv1d(width, 2 * width, 1),
            nn.BatchNorm1d(2 * width),
            nn.ReLU(),
            nn.Conv1d(2 * width, width, 1),
            nn.BatchNorm1d(width),
        )
        self.time_cond = TimeModulation(width)

    def forward(self, points: Tensor, features: Tensor, time: Tensor) -> Tensor:
        around = nearest_neighbours(points, points, NEIGHBOURS)
        offsets = points[:, :, None] - gather_points(points, around)
        place = self.geo_mlp(offsets.permute(0, 3, 1, 2))
        keys, values = (grouped(layer(features), around) for layer in (self.k_conv, self.v_conv))
        weights = self.rel_mlp(self.q_conv(features)[..., None] - keys + place).softmax(3)
        attended = (weights * (values + place)).sum(3) + features
        return self.time_cond(self.out_conv(attended) + attended, time)
