"""The whole network (the paper's figure 2)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pc_enhance.models.pointcformer.blocks import DecoderBlock, FeedForward, SelfAttention, gelu_mlp
from pc_enhance.models.pointcformer.config import PointCFormerConfig
from pc_enhance.models.pointcformer.extractor import Correction, ProgressiveExtractor
from pc_enhance.models.pointcformer.head import RebuildHead
from pc_enhance.models.pointcformer.queries import QueryGenerator
from pc_enhance.ops.points import farthest_points, gather_points, nearest_neighbours

_POSITION_WIDTH = 128
_GRAPH_NEIGHBOURS = 8


class Completion(NamedTuple):
    coarse: Tensor  # (B, queries, 3)
    dense: Tensor  # (B, output_points, 3)
    noisy_centres: Tensor  # (B, D, 3), where D is 0 without noise
    denoised: Tensor  # (B, D, patch_points, 3)


class PointCFormer(nn.Module):
    def __init__(self, config: PointCFormerConfig) -> None:
        super().__init__()
        self.config, width, heads = config, config.width, config.heads
        self.extractor = ProgressiveExtractor(config)
        self.position = gelu_mlp(3, _POSITION_WIDTH, width)
        self.context = gelu_mlp(config.context, _POSITION_WIDTH, width) if config.context else None
        self.encoder = nn.Sequential()
        for _ in range(config.encoder_blocks):
            self.encoder.extend([SelfAttention(width, heads), FeedForward(width)])
        self.generator = QueryGenerator(config)
        self.correction = Correction(config) if config.correction else None
        self.decoder = nn.ModuleList(
            DecoderBlock(width, heads, config.queries, local=block == 0)
            for block in range(config.decoder_blocks)
        )
        self.head = RebuildHead(config)
        for layer in (*self.encoder.modules(), *self.decoder.modules()):
            if isinstance(layer, nn.Linear):
                nn.init.trunc_normal_(layer.weight, std=0.02)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(
        self, points: Tensor, context: Tensor | None = None, noise: Tensor | None = None
    ) -> Completion:
        """Complete `points` (B, N, 3). `context` is (B, config.context).

        In training, `noise` (B, D, 3) moves D of the input's points to make denoising queries.
        """
        sample = farthest_points(points, self.config.sampled_points)
        sampled = gather_points(points, sample)
        xyz, tokens = self.extractor(points, sample)
        tokens = tokens + self.position(xyz)
        if self.context is not None:
            tokens = tokens + self.context(context)[:, None]
        memory = self.encoder(tokens)

        shape, coarse = self.generator(memory, sampled)
        centres, queries = coarse, self.generator.features(shape, coarse)
        if self.correction is not None:
            queries = self.correction(coarse, queries, sampled)
        if noise is not None:
            noisy = sampled[:, : noise.shape[1]] + noise
            centres = torch.cat([coarse, noisy], 1)
            queries = torch.cat([queries, self.generator.features(shape, noisy)], 1)

        near = [nearest_neighbours(among, centres, _GRAPH_NEIGHBOURS) for among in (coarse, xyz)]
        for number, block in enumerate(self.decoder):
            queries = block(queries, memory) if number else block(queries, memory, *near)
        patches, real = self.head(queries, centres), self.config.queries
        return Completion(
            coarse, patches[:, :real].flatten(1, 2), centres[:, real:], patches[:, real:]
        )
