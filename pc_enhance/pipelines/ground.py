"""The height of the ground around a sensor."""

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

_CELL_M, _CELLS = 1.5, 160
#: The ground may climb this much from one cell to the next, over `_REACH` cells.
_RISE_M, _REACH = 0.1, 4
#: A lowest return this far under its neighbours' is a reflection in a puddle or a car's side.
_PIT_M = 0.5
#: Points up to this far above the estimate are ground.
GROUND_BAND_M = 0.2
#: Fewer returns than this at the bottom of a cell are strays.
_FEWEST = 3
_EMPTY = 1e6


def height_above_ground(xyz: Tensor, measured: Tensor, usable: Tensor) -> Tensor:
    """For points (3, ...), from the lowest of the `usable` returns among `measured` (3, N).

    Both are about the sensor, with z up. Far from any other return it is infinite.
    """
    cell, z = _cell(measured), measured[2].where(usable, _EMPTY)
    at_bottom = z < _lowest(cell, z).index_select(0, cell) + GROUND_BAND_M
    company = z.new_zeros(_CELLS * _CELLS).index_add_(0, cell, at_bottom.float())
    lone = at_bottom & (company.index_select(0, cell) < _FEWEST)
    lowest = _lowest(cell, z.masked_fill(lone, _EMPTY)).view(1, _CELLS, _CELLS)
    # Closing fills pits that are narrower than its window and leaves slopes as they are.
    seen = lowest < _EMPTY
    highest = max_pool2d(lowest.where(seen, -_EMPTY), 3, 1, 1)
    closed = _window_min(highest.where(seen, _EMPTY))
    floor = lowest.where(~seen | (closed - lowest < _PIT_M), _EMPTY)
    for _ in range(_REACH):
        floor = torch.minimum(floor, _window_min(floor) + _RISE_M)
    floor = floor.take(cell if xyz is measured else _cell(xyz))
    return xyz[2] - floor.where(floor < _EMPTY, -torch.inf)


def _lowest(cell: Tensor, z: Tensor) -> Tensor:
    return z.new_full((_CELLS * _CELLS,), _EMPTY).scatter_reduce_(0, cell, z, "amin")


def _window_min(grid: Tensor) -> Tensor:
    return -max_pool2d(-grid, 3, 1, 1)


def _cell(xyz: Tensor) -> Tensor:
    x, y = (xyz[:2].nan_to_num() / _CELL_M + _CELLS / 2).clamp(0, _CELLS - 1).long()
    return x * _CELLS + y
