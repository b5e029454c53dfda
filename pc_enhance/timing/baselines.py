"""What a user might do about vehicles with no model, for its time alone."""

import numpy as np
from scipy import ndimage

from pc_enhance.cloud.boxes import NO_BOX, box_index
from pc_enhance.cloud.records import measured, with_generated, xyz_of

_CELL_M, _REACH_M, _CLEARANCE_M = 0.4, 80, 0.3


def mirrored(points: np.ndarray, boxes: np.ndarray | None) -> np.ndarray:
    """The cloud, then each box's points reflected from left to right."""
    records = measured(points)
    xyz = xyz_of(records).T
    boxes = _clusters(xyz) if boxes is None else boxes
    index = box_index(xyz, boxes)
    rows = np.flatnonzero(index != NO_BOX)
    own = boxes[index[rows]].T
    left = np.stack([-np.sin(own[6]), np.cos(own[6]), np.zeros(len(rows))])
    new = xyz[:, rows] - 2 * left * (left * (xyz[:, rows] - own[:3])).sum(0)
    return with_generated(records, new, rows)


def _clusters(xyz: np.ndarray) -> np.ndarray:
    """Boxes along the axes, around connected cells of about a car's size over level ground."""
    ground = np.percentile(xyz[2, ::17], 10)
    above = xyz[:2, (xyz[2] > ground + _CLEARANCE_M) & (np.abs(xyz[:2]).max(0) < _REACH_M)]
    grid = np.zeros([int(2 * _REACH_M / _CELL_M) + 1] * 2, bool)
    grid[tuple(((above + _REACH_M) / _CELL_M).astype(int))] = True
    found = ndimage.find_objects(ndimage.label(grid, np.ones((3, 3)))[0])
    cells = np.array([(x.start, y.start, x.stop, y.stop) for x, y in found]).reshape(-1, 2, 2)
    edges = cells * _CELL_M - _REACH_M
    centre, size = edges.mean(1), edges[:, 1] - edges[:, 0]
    rest = np.broadcast_to([ground + 1, 2, 0], (len(edges), 3))
    boxes = np.column_stack([centre, rest[:, 0], size, rest[:, 1:]])
    return boxes[(size.max(1) > 1.5) & (size.max(1) < 7)]
