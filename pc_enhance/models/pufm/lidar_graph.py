"""The `lidar` network and its sampler, as a back end runs them."""

import torch
from torch import Tensor

from pc_enhance.models.graph import Graph
from pc_enhance.models.pufm.flow import euler, velocity_towards
from pc_enhance.models.pufm.lidar import LidarNet
from pc_enhance.models.pufm.lidar_inputs import (
    LOWER,
    NO_RETURN,
    TAPS,
    Frame,
    seed_fractions,
)


class LidarGraph(Graph):
    """Columns in; for each of a column's ratio - 1 new points, its place and confidence out."""

    input_names = ("depth", "brightness", "frame")
    output_names = ("new_depth", "new_fraction", "confidence")
    cpu_chunk = 4096
    buckets = (8192, 16384, 40960, 81920, 163840)

    def __init__(self, net: LidarNet, ratio: int, steps: int) -> None:
        super().__init__()
        self.net, self.steps = net, steps
        self.register_buffer("seeds", seed_fractions(ratio))
        self.eval()

    def forward(self, depth: Tensor, brightness: Tensor, frame: Tensor) -> tuple[Tensor, ...]:
        seeds = self.get_buffer("seeds")
        encoded = self.net.encode(depth, brightness, frame, seeds)
        logits = []

        def velocity(state: Tensor, t: float) -> Tensor:
            end, outcome = self.net(encoded, seeds, state, torch.full_like(seeds, t))
            logits.append(outcome)
            return velocity_towards(end, state, t)

        end = euler(velocity, torch.zeros_like(encoded.guesses[:2]), self.steps)
        # Only the first step is trained to judge: later ones see part of the answer in training.
        confidence = self.net.confidence(logits[0])
        return (encoded.start + end[0]).T, (seeds + end[1]).T, confidence.T

    def example_inputs(self, batch: int) -> dict[str, Tensor]:
        """Slanted surfaces 4 to 30 m away, under a 16-beam sensor, with a few returns missing."""
        generator = torch.Generator().manual_seed(0)

        def uniform(low: float, high: float, *shape: int) -> Tensor:
            return low + (high - low) * torch.rand(batch, *shape, generator=generator)

        depth = uniform(1.4, 3.4, 1, 1) + uniform(0, 0.002, 4, len(TAPS))
        depth += uniform(-0.08, 0, 1, 1) * torch.arange(4)[:, None]
        depth += uniform(-0.003, 0.003, 1, 1) * torch.tensor(TAPS)
        lost = uniform(0, 1, 4, len(TAPS)) < 0.02
        lost[:, LOWER] = False
        one = torch.ones(batch)
        frame = Frame(
            uniform(-0.25, 0), -0.035 * one, 0 * one, 0 * one, one, one, one / 300, 0 * one
        )
        return {
            "depth": depth.masked_fill(lost, NO_RETURN),
            "brightness": uniform(0.9, 1.1, 2, len(TAPS)),
            "frame": torch.stack(frame, 1),
        }
