"""Features of a point's neighbourhood. Features are (B, N, C), and neighbours (B, M, k)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, max_pool2d

from pc_enhance.models.mlp import mlp
from pc_enhance.models.pointcformer.config import NORM_GROUPS, PointCFormerConfig
from pc_enhance.ops.points import gather_points, nearest_neighbours

SLOPE = 0.2


class EdgeLinear(nn.Module):
    """A linear map of (neighbour - centre, centre), split so that it runs once for each point."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.neighbour = nn.Linear(inputs, outputs, bias=False)
        self.centre = nn.Linear(inputs, outputs)
        with torch.no_grad():
            self.centre.weight -= self.neighbour.weight

    def forward(self, features: Tensor, centres: Tensor, neighbours: Tensor) -> Tensor:
        """-> (B, M, k, outputs)"""
        return (
            gather_points(self.neighbour(features), neighbours) + self.centre(centres)[:, :, None]
        )

    def pooled(self, features: Tensor, centres: Tensor, neighbours: Tensor) -> Tensor:
        """The maximum of that over the neighbours."""
        return pool(gather_points(self.neighbour(features), neighbours)) + self.centre(centres)


def pool(values: Tensor) -> Tensor:
    """The maximum over the last axis but one, of (B, k, C) or (B, M, k, C)."""
    if not values.requires_grad or torch.jit.is_tracing():
        return values.amax(-2)
    # The same, with a backward pass that is three times as fast.
    rows = values if values.ndim == 4 else values[:, None]
    pooled = max_pool2d(rows.permute(0, 3, 1, 2), (1, rows.shape[2])).permute(0, 2, 3, 1)
    return pooled.reshape(*values.shape[:-2], -1)


def spatial_relation(centres: Tensor, around: Tensor) -> Tensor:
    """R1 (equation 1): |Q - V_i| along each axis. (B, M, 3), (B, M, k, 3) -> (B, M, k, 3)"""
    return (around - centres[:, :, None]).abs()


def feature_relation(around: Tensor, subset: int) -> Tensor:
    """R2 (equation 2): |mean of the `subset` nearest edges - the edge to V_i|.

    The centre cancels in the difference. Neighbour 0 is the centre itself, and is not a trend.
    """
    return (around[:, :, 1 : subset + 1].mean(2, keepdim=True) - around).abs()


class LocalExtractor(nn.Module):
    """ST-LFE: keeps the first `points` points, and widens their features by an edge convolution.

    With `weighted`, each edge is scaled by a weight learnt from R1 and R2 before the maximum.
    """

    def __init__(
        self, config: PointCFormerConfig, inputs: int, outputs: int, points: int, weighted: bool
    ) -> None:
        super().__init__()
        self.config, self.points = config, points
        self.edges = EdgeLinear(inputs, outputs)
        self.norm = nn.GroupNorm(NORM_GROUPS, outputs)
        relations = 3 * config.spatial_relation + inputs * config.feature_relation
        hidden = max(16, outputs // 4)
        self.contribution = mlp(relations, hidden, outputs) if weighted and relations else None

    def forward(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        kept = xyz[:, : self.points]
        return kept, self.around(kept, features[:, : self.points], xyz, features)

    def around(self, kept: Tensor, centres: Tensor, xyz: Tensor, features: Tensor) -> Tensor:
        """The new features of the points `kept`, whose present ones are `centres`."""
        neighbours = nearest_neighbours(xyz, kept, self.config.neighbours)
        edges = self.edges(features, centres, neighbours)
        edges = self.norm(edges.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        if self.contribution is None:
            return leaky_relu(pool(edges), SLOPE)
        relations = []
        if self.config.spatial_relation:
            r1 = spatial_relation(kept, gather_points(xyz, neighbours))
            relations.append(r1.to(features.dtype))
        if self.config.feature_relation:
            around = gather_points(features, neighbours)
            relations.append(feature_relation(around, self.config.trend_neighbours))
        weights = self.contribution(torch.cat(relations, 3)).sigmoid()
        # The weights are positive, so the activation commutes with them and with the maximum.
        return 2 * leaky_relu(pool(weights * edges), SLOPE)
