"""The progressive feature extractor, and the correction module that works the same way.

Points come in farthest-first order, so each stage's sample is the beginning of the last one's.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pc_enhance.models.pointcformer.blocks import SelfAttention
from pc_enhance.models.pointcformer.config import PointCFormerConfig
from pc_enhance.models.pointcformer.local import LocalExtractor
from pc_enhance.ops.points import gather_points

_LIFTED = 8


class Stages(nn.Module):
    """Rounds of a global query by self-attention, then a local one by an ST-LFE."""

    def __init__(
        self,
        config: PointCFormerConfig,
        widths: Sequence[int],
        points: Sequence[int],
        heads: int | None,
    ) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(
            SelfAttention(width, heads) if heads else nn.Identity() for width in widths[:-1]
        )
        self.extractors = nn.ModuleList(
            LocalExtractor(config, widths[stage], widths[stage + 1], kept, weighted=True)
            for stage, kept in enumerate(points)
        )

    def forward(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        for attention, extractor in zip(self.attentions, self.extractors, strict=True):
            xyz, features = extractor(xyz, attention(features))
        return xyz, features


class ProgressiveExtractor(nn.Module):
    def __init__(self, config: PointCFormerConfig) -> None:
        super().__init__()
        widths, points = config.extractor_widths, config.extractor_points
        self.lift = nn.Linear(3, _LIFTED)
        self.first = LocalExtractor(config, _LIFTED, widths[0], points[0], weighted=False)
        heads = config.heads if config.global_attention else None
        self.stages = Stages(config, widths, points[1:], heads)

    def forward(self, points: Tensor, sample: Tensor) -> tuple[Tensor, Tensor]:
        """A cloud, and the indices of its farthest points -> the proxies' xyz and features."""
        sample, lifted = sample[:, : self.first.points], self.lift(points)
        xyz = gather_points(points, sample)
        features = self.first.around(xyz, gather_points(lifted, sample), points, lifted)
        return self.stages(xyz, features)


class Correction(nn.Module):
    """Mixes the generated proxies with dense input points, and thins back to the proxies."""

    def __init__(self, config: PointCFormerConfig) -> None:
        super().__init__()
        widths, (self.dense, between) = config.correction_widths, config.correction_points
        self.narrow = nn.Linear(config.width, widths[0])
        self.lift = nn.Linear(3, widths[0])
        self.stages = Stages(config, widths, (config.queries + between, config.queries), heads=1)
        self.widen = nn.Linear(widths[-1], config.width)

    def forward(self, centres: Tensor, proxies: Tensor, sampled: Tensor) -> Tensor:
        dense = sampled[:, : self.dense]
        features = torch.cat([self.narrow(proxies) + self.lift(centres), self.lift(dense)], 1)
        return proxies + self.widen(self.stages(torch.cat([centres, dense], 1), features)[1])
