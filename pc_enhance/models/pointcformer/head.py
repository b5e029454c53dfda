"""The rebuild head: a patch of points around each centre."""

import torch
from torch import Tensor, nn

from pc_enhance.models.pointcformer.blocks import JoinedLinear
from pc_enhance.models.pointcformer.config import PointCFormerConfig
from pc_enhance.models.pointcformer.local import SLOPE, pool


class RebuildHead(nn.Module):
    def __init__(self, config: PointCFormerConfig) -> None:
        super().__init__()
        self.real, self.patch_points = config.queries, config.patch_points
        width, wide = config.width, config.global_width
        hidden = max(wide // 2, 3 * config.patch_points)
        self.widen = nn.Sequential(
            nn.Linear(width, wide), nn.LayerNorm(wide), nn.LeakyReLU(SLOPE), nn.Linear(wide, wide)
        )
        self.reduce = JoinedLinear(wide, width + 3, width)
        self.join = JoinedLinear(width, width, hidden)
        self.offsets = nn.Sequential(nn.GELU(), nn.Linear(hidden, 3 * config.patch_points))
        with torch.no_grad():
            self.offsets[1].get_parameter("weight").mul_(0.1)

    def forward(self, tokens: Tensor, centres: Tensor) -> Tensor:
        """(B, Q, C), (B, Q, 3) -> (B, Q, S, 3). Denoising queries stay out of the pooling."""
        shape = pool(self.widen(tokens[:, : self.real]))
        tokens = self.reduce(shape, torch.cat([tokens, centres.to(tokens.dtype)], 2))
        offsets = self.offsets(self.join(pool(tokens[:, : self.real]), tokens))
        return centres[:, :, None] + offsets.reshape(-1, centres.shape[1], self.patch_points, 3)
