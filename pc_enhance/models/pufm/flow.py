"""PUFM's flow matching (Liu et al., AAAI 2026), for any network and any shape of state."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Velocity = Callable[[Tensor, float], Tensor]


def cosine_times(shape: tuple[int, ...], generator: torch.Generator | None = None) -> Tensor:
    """Training times t = 1 - cos(s pi / 2) with s uniform, which favours the start of the path."""
    return 1 - torch.cos(torch.rand(shape, generator=generator) * math.pi / 2)


def interpolant(start: Tensor, end: Tensor, t: Tensor) -> Tensor:
    """x_t = (1 - t) x_0 + t x_1, whose velocity is x_1 - x_0."""
    return (1 - t) * start + t * end


def velocity_towards(end: Tensor, state: Tensor, t: float) -> Tensor:
    """The velocity that a network implies when it predicts x_1 instead: (x_1 - x_t) / (1 - t)."""
    return (end - state) / (1 - t)


def euler(velocity: Velocity, start: Tensor, steps: int) -> Tensor:
    """Integrate dx/dt = velocity(x, t) from t = 0 to 1 in equal steps."""
    state = start
    for step in range(steps):
        state = state + velocity(state, step / steps) / steps
    return state
