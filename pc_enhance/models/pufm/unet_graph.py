"""The authors' networks and their sampler, as a back end runs them."""

import torch
from torch import Tensor

from pc_enhance.models.graph import Graph
from pc_enhance.models.pufm.flow import euler
from pc_enhance.models.pufm.unet import PATCH, PufmNet


class PufmGraph(Graph):
    """Patches of midpoints in the unit sphere in; the same points on the surface out."""

    input_names = ("midpoints",)
    output_names = ("points",)
    cpu_chunk = 2
    buckets = (4, 24, 96)
    default_steps = 5

    def __init__(self, net: PufmNet, steps: int) -> None:
        super().__init__()
        self.net, self.steps = net, steps
        self.eval()

    def forward(self, midpoints: Tensor) -> tuple[Tensor, ...]:
        def velocity(state: Tensor, t: float) -> Tensor:
            return self.net(state, torch.full_like(state[:, 0, 0], t))

        return (euler(velocity, midpoints, self.steps).clamp(-1, 1),)

    def example_inputs(self, batch: int) -> dict[str, Tensor]:
        x, y = 1.3 * torch.rand(2, batch, PATCH, generator=torch.Generator().manual_seed(0)) - 0.65
        return {"midpoints": torch.stack([x, y, 0.3 * (3 * x).sin() * y], 2)}
