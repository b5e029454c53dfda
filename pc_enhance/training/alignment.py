"""Pairing the flow's start with the truth, in the three ways of the paper's table 5."""

from typing import Literal

from torch import Tensor

from pc_enhance.ops.assignment import earth_movers_pairs
from pc_enhance.ops.points import gather_points, nearest_neighbours

Alignment = Literal["emd", "nearest", "none"]


def aligned(
    start: Tensor,
    end: Tensor,
    alignment: Alignment,
    epsilon: float,
    rounds: int,
    nearest: int | None = None,
) -> Tensor:
    """(B, N, 3) twice -> the point of `end` for each of `start`. The rest is for the auction."""
    if alignment == "none":
        return end
    if alignment == "nearest":
        return gather_points(end, nearest_neighbours(end, start, 1)[..., 0])
    return gather_points(end, earth_movers_pairs(start, end, epsilon, rounds, nearest))
