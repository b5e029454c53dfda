"""The `lidar` network and its sampler, as a back end runs them."""

import torch
from torch import Tensor

from pc_enhance.models.graph import Graph
from pc_enhance.models.pufm.flow import euler, velocity_towards
from pc_enhance.models.pufm.lidar import LidarNet
from pc_enhance.models.pufm.lidar_inputs import example_columns, seed_fractions


class LidarGraph(Graph):
    """Columns in; for each of a column's ratio - 1 new points, its place and confidence out."""

    input_names = ("depth", "brightness", "frame")
    output_names = ("new_depth", "new_fraction", "confidence")
    cpu_chunk, cpu_shapes = 10_240, 32
    traced_on_cpu = True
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
        return example_columns(batch)
