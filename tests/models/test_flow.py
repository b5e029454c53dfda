import math

import pytest
import torch

from pc_enhance.models.pufm.flow import cosine_times, euler, interpolant, velocity_towards
from pc_enhance.models.pufm.lidar_inputs import Centres, seed_fractions
from pc_enhance.models.pufm.midpoints import midpoints


def test_euler_integrates_known_fields():
    one = torch.ones(1)
    assert euler(lambda x, t: x, one, 1000).item() == pytest.approx(math.e, rel=1e-3)
    assert euler(lambda x, t: t * one, 0 * one, 4).item() == pytest.approx(3 / 8)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_a_perfect_end_point_follows_the_interpolant(steps):
    start, end = torch.tensor([1.0, -2.0]), torch.tensor([4.0, 3.0])

    def velocity(state, t):
        torch.testing.assert_close(state, interpolant(start, end, torch.tensor(t)))
        return velocity_towards(end, state, t)

    torch.testing.assert_close(euler(velocity, start, steps), end)


def test_cosine_times_favour_the_start():
    t = cosine_times((100_000,), torch.Generator().manual_seed(0))
    assert 0 <= t.min() < t.max() <= 1
    assert t.mean().item() == pytest.approx(1 - 2 / math.pi, abs=0.005)


def test_seeds_between_two_ground_returns_are_on_the_ground():
    slopes = torch.tensor([-0.05, -0.1, -0.15, -0.2])
    centres = Centres(*(-1.8 / slopes).log()[:, None])
    seeds = seed_fractions(4)
    heights = centres.midpoints(seeds).exp() * (-0.1 - 0.05 * seeds)
    torch.testing.assert_close(heights, torch.full((3, 1), -1.8))


def test_midpoints_halve_a_lines_spacing():
    line = torch.arange(20.0)[None, :, None] * torch.tensor([1.0, 0, 0])
    assert midpoints(line, 2)[0, :, 0].unique().tolist() == [i / 2 for i in range(39)]
