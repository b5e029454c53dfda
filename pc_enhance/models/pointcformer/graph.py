"""PointCFormer as a back end runs it."""

import torch
from torch import Tensor

from pc_enhance.models.graph import Graph
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.ops.points import gather_points, nearest_neighbours

_SMALL_OUTPUT = 4096


class CompletionGraph(Graph):
    """A row is one object: see `PointCFormer.forward`."""

    output_names = ("coarse", "dense")
    #: The kernels of each size take tens of megabytes.
    cpu_shapes = 4
    traced_on_cpu = True

    def __init__(self, net: PointCFormer) -> None:
        super().__init__()
        self.net, self.config = net, net.config
        self.input_names = ("points", "context") if net.config.context else ("points",)
        is_small = net.config.output_points <= _SMALL_OUTPUT
        self.cpu_chunk, self.buckets = (8, (8, 32, 64)) if is_small else (2, (1, 8, 32))
        self.eval()

    def forward(self, points: Tensor, context: Tensor | None = None) -> tuple[Tensor, ...]:
        return tuple(self.net(points, context)[:2])

    def example_inputs(self, batch: int) -> dict[str, Tensor]:
        """The upper left quarter of an egg."""
        generator = torch.Generator().manual_seed(0)
        points = torch.randn(batch, self.config.input_points, 3, generator=generator)
        points = points / points.norm(dim=2, keepdim=True)
        points[:, :, 1:].abs_()
        size = torch.tensor([1.5, 0.6, 0.8] if self.config.context else [0.5, 0.2, 0.2])
        example = {
            "points": (points - torch.tensor([0, 0, 0.4])) * size,
            "context": 0.5 * torch.rand(batch, self.config.context, generator=generator),
        }
        return {name: example[name] for name in self.input_names}

    def in_order_of(
        self, outputs: tuple[Tensor, ...], others: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        """Ranking sorts the patches by score, and rounding reorders close scores."""
        coarse, dense = outputs
        if not self.config.input_candidates or coarse.shape != others[0].shape:
            return outputs
        order = nearest_neighbours(coarse, others[0], 1)[:, :, 0]
        patches = gather_points(dense.reshape(*order.shape, -1), order)
        return gather_points(coarse, order), patches.view(dense.shape)
