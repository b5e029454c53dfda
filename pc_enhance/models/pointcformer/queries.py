"""Query generation: where the complete shape's patches lie, and a first feature for each."""

import torch
from torch import Tensor, nn

from pc_enhance.models.pointcformer.blocks import JoinedLinear, gelu_mlp
from pc_enhance.models.pointcformer.config import PointCFormerConfig
from pc_enhance.models.pointcformer.local import pool
from pc_enhance.ops.points import gather_points

_RANKER_WIDTH = 256


class QueryGenerator(nn.Module):
    def __init__(self, config: PointCFormerConfig) -> None:
        super().__init__()
        self.config, wide = config, config.global_width
        self.widen = gelu_mlp(config.width, wide, wide)
        self.predict = gelu_mlp(wide, wide, 3 * config.queries)
        if config.input_candidates:
            # Its scores feed only a sort, so no gradient reaches it.
            self.ranker = gelu_mlp(3, _RANKER_WIDTH, _RANKER_WIDTH, 1).requires_grad_(False)
        self.join = JoinedLinear(wide, 3, wide)
        self.describe = nn.Sequential(nn.GELU(), *gelu_mlp(wide, wide, config.width))

    def forward(self, memory: Tensor, sampled: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's tokens and the input's farthest points -> a shape vector, and centres."""
        shape = pool(self.widen(memory))
        centres = self.predict(shape).float().reshape(-1, self.config.queries, 3)
        if self.config.input_candidates:
            candidates = torch.cat([centres, sampled[:, : self.config.input_candidates]], 1)
            scores = self.ranker(candidates.detach()).float()[:, :, 0]
            centres = gather_points(candidates, scores.topk(self.config.queries).indices)
        return shape, centres

    def features(self, shape: Tensor, centres: Tensor) -> Tensor:
        return self.describe(self.join(shape, centres))
