"""Averaging a loss over the points that count."""

from torch import Tensor

from pc_enhance.training import team


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """In a team, the processes' results average to the whole batch's."""
    return (values * mask).sum() / team.total(mask.sum()).clamp(min=1) * team.size()
