"""One step of `surface`, as a back end runs it. Neighbours are found anew between steps."""

import math

import torch
from torch import Tensor

from pc_enhance.models.graph import Graph
from pc_enhance.models.pufm.surface import CURRENT, MEASURED, SurfaceNet
from pc_enhance.models.pufm.surface_flow import Step


class SurfaceGraph(Graph):
    """A row is a new point: see `SurfaceNet.forward`."""

    input_names = ("measured", "current", "stage")
    output_names = ("velocity", "confidence")
    cpu_chunk = 4096
    traced_on_cpu = True
    buckets = (8192, 24576, 65536, 196608)
    default_steps = 3

    def __init__(self, net: SurfaceNet) -> None:
        super().__init__()
        self.net = net
        self.eval()

    def forward(self, measured: Tensor, current: Tensor, stage: Tensor) -> tuple[Tensor, ...]:
        velocity, logit = self.net(measured, current, stage)
        return velocity, logit.sigmoid()

    def example_inputs(self, batch: int) -> dict[str, Tensor]:
        """Bowls of several sizes, in several attitudes."""
        generator = torch.Generator().manual_seed(0)
        turn = torch.linalg.qr(torch.randn(batch, 3, 3, generator=generator)).Q
        size = 0.01 + 0.01 * torch.rand(batch, 1, 1, generator=generator)

        def around(count: int, radius: float) -> Tensor:
            share, angle = torch.rand(2, batch, count, generator=generator)
            rho, angle = radius * share.sort().values.sqrt(), math.tau * angle
            bowl = torch.stack([rho * angle.cos(), rho * angle.sin(), 0.1 * rho * rho - 0.05], 2)
            return size * bowl @ turn

        return {
            "measured": torch.cat([around(MEASURED, 2), size.expand(-1, MEASURED, 1)], 2),
            "current": around(CURRENT, 0.9),
            "stage": torch.tensor(Step(2 / 3, 3, 4)).repeat(batch, 1),
        }
