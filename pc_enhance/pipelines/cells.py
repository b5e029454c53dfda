"""Picking and ordering parts of a large cloud without a tree: by cubic cells, or a sample."""

from functools import lru_cache

import torch
from torch import Tensor

from pc_enhance.ops.sort import sort_keys

SLOTS = 1 << 20
_FACTORS = (1, 1021, 370_373)
#: Each cell number of one axis, with two zeros after every bit.
_SPREAD = torch.tensor([int(f"{cell:b}", 8) for cell in range(1024)])


def slots(xyz: Tensor, size: float) -> Tensor:
    """(3, N) -> (N,): each point's slot. Distant cells may share one."""
    x, y, z = (xyz / size).clamp_(-1e9, 1e9).floor_().int()
    return (x * _FACTORS[0]).add_(y, alpha=_FACTORS[1]).add_(z, alpha=_FACTORS[2]) & (SLOTS - 1)


def in_slots(slots: Tensor, marked: Tensor) -> Tensor:
    """A mask over `slots`."""
    table = torch.zeros(SLOTS, dtype=torch.bool).index_fill_(0, marked.long(), True)
    return table.index_select(0, slots)


def with_neighbours(slots: Tensor) -> Tensor:
    """(M,) -> (27 M,)"""
    steps = torch.cartesian_prod(*(factor * torch.arange(-1, 2) for factor in _FACTORS)).sum(1)
    return (slots[:, None] + steps).flatten() & (SLOTS - 1)


def by_place(xyz: Tensor) -> Tensor:
    """The rows of (3, N), of about unit size, along a Z-order curve: near ones come together."""
    x, y, z = _SPREAD.take((512 + 511 * xyz / (1 + xyz.abs())).long())
    return sort_keys(x << 2 | y << 1 | z)[1]


def spread_rows(total: int, count: int) -> Tensor:
    """Up to `count` distinct rows, at random but the same each time, and in order."""
    count = min(count, total)
    edges = torch.arange(count + 1) * total // max(count, 1)
    return edges[:-1] + (_jitter(count) * edges.diff()).long()


@lru_cache(maxsize=8)
def _jitter(count: int) -> Tensor:
    return torch.rand(count, generator=torch.Generator().manual_seed(0))
