"""The PUFM authors' two networks: a PointNet++ U-Net, with or without vector attention."""

import torch
from torch import Tensor, nn

from pc_enhance.config import Settings
from pc_enhance.models.pufm.blocks import (
    NEIGHBOURS,
    FeaturePropagation,
    SetAbstraction,
    TimeModulation,
    VectorAttention,
)
from pc_enhance.ops.points import gather_points, nearest_neighbours

#: The points of a dense patch, and how many times fewer a sparse one has.
PATCH, RATIO = 1024, 4


class PufmConfig(Settings):
    attention: bool = False


class PufmNet(nn.Module):
    def __init__(self, config: PufmConfig) -> None:
        super().__init__()
        self.config = config
        self.sa1 = SetAbstraction(PATCH, 0.05, 3 * NEIGHBOURS, (16, 16, 32), (32, 32, 64))
        self.sa2 = SetAbstraction(256, 0.1, 96, (64, 64, 128), (64, 96, 128))
        self.sa3 = SetAbstraction(64, 0.2, 256, (128, 196, 256), (128, 196, 256))
        self.sa4 = SetAbstraction(16, 0.4, 512, (256, 256, 512), (256, 384, 512))
        self.cond1, self.cond2, self.cond3 = map(TimeModulation, (96, 256, 512))
        if config.attention:
            self.attn = VectorAttention(1024)
        else:
            self.cond4 = TimeModulation(1024)
        self.fp4 = FeaturePropagation(512 + 1024, 256, 256)
        self.fp3 = FeaturePropagation(256 + 256, 256, 256)
        self.fp2 = FeaturePropagation(96 + 256, 256, 128)
        self.fp1 = FeaturePropagation(128, 128, 128, 128)
        self.cond5, self.cond6, self.cond7 = map(TimeModulation, (256, 256, 128))
        self.conv1, self.conv2 = nn.Conv1d(128, 128, 1), nn.Conv1d(128, 3, 1)

    def forward(self, points: Tensor, t: Tensor) -> Tensor:
        """(B, N, 3) within the unit sphere, (B,) -> the velocity (B, N, 3)."""
        time = torch.stack([t, t.sin(), t.cos()], 1)
        around = gather_points(points, nearest_neighbours(points, points, NEIGHBOURS))
        p1, f1 = self.sa1(points, around.permute(0, 3, 2, 1).flatten(1, 2))
        f1 = self.cond1(f1, time)
        p2, f2 = self.sa2(p1, f1)
        f2 = self.cond2(f2, time)
        p3, f3 = self.sa3(p2, f2)
        f3 = self.cond3(f3, time)
        p4, f4 = self.sa4(p3, f3)
        f4 = self.attn(p4, f4, time) if self.config.attention else self.cond4(f4, time)
        f3 = self.cond5(self.fp4(p3, f3, p4, f4), time)
        f2 = self.cond6(self.fp3(p2, f2, p3, f3), time)
        f1 = self.cond7(self.fp2(p1, f1, p2, f2), time)
        return self.conv2(self.conv1(self.fp1(points, None, p1, f1)).relu()).transpose(1, 2)
