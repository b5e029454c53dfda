"""How well completions agree with what the sensor measured."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from pc_enhance.ops.points import distances, gather_points, nearest_neighbours
from pc_enhance.pipelines.vehicles.crops import Crops
from pc_enhance.pipelines.vehicles.frames import constant, out_of_boxes, turned
from pc_enhance.pipelines.vehicles.rays import Picked

#: Cells across and up a completion, as the sensor sees it.
_COLUMNS, _ROWS = 48, 20
#: A ray that ends this far behind a point went through it.
_CLEAR_M = 0.3
#: A return this near a completion lies on it.
_FIT_M = 0.15
#: As shares of a vehicle's height. Rays pass under its sills, and through glass above its waist.
_SILL, _WAIST = 0.36, 0.6
_CAR_SCALE, _FAR = 1.5, 1e6


class Evidence(NamedTuple):
    """One figure for each completion. Returns from behind its glass are left out."""

    returns: Tensor  # in its box or on it, above the ground
    residual: Tensor  # their median distance from it, in metres
    fitting: Tensor  # the share of them that lie on it
    seen_through: Tensor  # the share of its width at which rays passed between sill and waist
    in_view: Tensor  # the share of its width at which a return lies on it
    roughness: Tensor  # their median distance along the ray from their neighbours, in metres


class _View:
    """Images of range from the sensor, each just large enough for its completion."""

    def __init__(self, xyz: Tensor, boxes: Tensor) -> None:
        self._bearing = torch.atan2(boxes[:, 1], boxes[:, 0])
        self._low, high = self.angles(xyz)[0].aminmax(dim=2, keepdim=True)
        self._most = constant([_COLUMNS + 1, _ROWS + 1], xyz)[:, None]
        self._cell = (high - self._low).clamp(min=1e-6) / (self._most - 1.001)

    def cells(self, xyz: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's cell and range. A border of one cell takes what lies outside."""
        angles, distance = self.angles(xyz)
        place = ((angles - self._low) / self._cell + 1).nan_to_num(0).clamp(min=0)
        column, row = place.minimum(self._most).long().unbind(1)
        return row * (_COLUMNS + 2) + column, distance

    def angles(self, xyz: Tensor) -> tuple[Tensor, Tensor]:
        x, y, z = turned(xyz, -self._bearing).unbind(1)
        flat = (x * x + y * y).sqrt()
        return torch.stack([torch.atan2(y, x), torch.atan2(z, flat)], 1), flat


def _image(cells: Tensor, ranges: Tensor) -> Tensor:
    """The least range in each cell."""
    empty = ranges.new_full((cells.shape[0], (_COLUMNS + 2) * (_ROWS + 2)), _FAR)
    return empty.scatter_reduce_(1, cells, ranges, "amin")


def _share_of_width(cells: Tensor, marked: Tensor) -> Tensor:
    columns = cells.new_zeros(cells.shape[0], _COLUMNS + 2, dtype=torch.float32)
    columns.scatter_reduce_(1, cells % (_COLUMNS + 2), marked.float(), "amax")
    return columns[:, 1:-1].mean(1)


def _median(values: Tensor, valid: Tensor) -> Tensor:
    return values.where(valid, _FAR).sort(1).values.gather(1, valid.sum(1, keepdim=True) // 2)[:, 0]


def _roughness(view: _View, xyz: Tensor, valid: Tensor) -> Tensor:
    """From the line through the two returns nearest in direction. Leaves are rough."""
    angles, _ = view.angles(xyz)
    slots = torch.arange(valid.shape[1], device=valid.device)
    directions = torch.cat([angles, slots.where(~valid, -1)[:, None]], 1).transpose(1, 2)
    near = nearest_neighbours(directions, directions, 3)
    own, first, second = gather_points(xyz.transpose(1, 2), near).unbind(2)
    line, offset = second - first, own - first
    along = (offset * line).sum(2, keepdim=True) / line.square().sum(2, keepdim=True).clamp(
        min=1e-9
    )
    depth = ((offset - along * line) * own).sum(2) / own.norm(dim=2).clamp(min=1e-6)
    return _median(depth.abs(), valid)


def weigh(
    shape: Tensor, xyz: Tensor, crops: Crops, rays: Picked, boxes: Tensor
) -> tuple[Evidence, Tensor]:
    """Also marks the seen-through points.

    The completions (M, 3, G) are `shape` in their boxes' frames, and `xyz` about the sensor.
    """
    view = _View(xyz, boxes)
    cells, ranges = view.cells(xyz)
    front = _image(cells, ranges)
    ray_cells, ray_ranges = view.cells(rays.xyz)
    first = _image(ray_cells, ray_ranges.where(rays.valid, _FAR))
    # A ray beside an edge proves nothing: its neighbours must have passed too.
    around = -max_pool2d(-first.view(-1, 1, _ROWS + 2, _COLUMNS + 2), 3, 1, 1).flatten(1)
    first = first.gather(1, cells)
    passed = (first < _FAR) & (around.gather(1, cells) > ranges + _CLEAR_M)

    low, high = shape.aminmax(dim=2, keepdim=True)
    sill, waist = (low[:, 2].lerp(high[:, 2], share) for share in (_SILL, _WAIST))
    is_body = shape[:, 2] < waist
    seen_through = _share_of_width(cells, passed & is_body & (shape[:, 2] > sill))

    local, measured = crops.local, out_of_boxes(crops.local, boxes)
    cells, ranges = view.cells(measured)
    in_box = (local.abs() < boxes[:, 3:6, None] / 2).all(1)
    in_reach = ((local > low - _FIT_M) & (local < high + _FIT_M)).all(1)
    in_cabin = in_reach & (local[:, 2] > waist) & (ranges > front.gather(1, cells) + _FIT_M)
    counted = crops.kept & (in_box | in_reach) & ~in_cabin
    surface, returns = shape.transpose(1, 2).contiguous(), local.transpose(1, 2).contiguous()
    # The same number of points lies farther apart on a bus.
    spacing = (crops.scale.prod(1).abs() ** (1 / 3) / _CAR_SCALE).clamp(min=1)
    misses = distances(returns, surface) / spacing[:, None]
    count, fits = counted.sum(1), counted & (misses < _FIT_M)
    evidence = Evidence(
        count.float(),
        _median(misses, counted),
        fits.sum(1) / count.clamp(min=1),
        seen_through,
        _share_of_width(cells, fits),
        _roughness(view, measured, counted),
    )
    return evidence, passed & is_body
