"""Choosing the points to densify around, where the cloud is sparsest, and the points they need."""

from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.models.pufm.local_frames import TINY, dot, fit_plane, neighbour_offsets
from pc_enhance.ops.points import nearest_neighbours
from pc_enhance.pipelines.cells import in_slots, slots, spread_rows, with_neighbours
from pc_enhance.pipelines.strays import ROUGH, is_edge_on

_CONTEXT, _JUDGED = 24, 12
#: Up to this many candidates for each source are judged one by one. More go by a sample first.
_CANDIDATES = 3
_SAMPLE = 4096


class Focus(NamedTuple):
    context: Tensor  # rows of the cloud
    sources: Tensor  # rows of the context


def focus(
    xyz: Tensor, wanted: Tensor | None, count: int, camera: Tensor | None, share: float = 1
) -> Focus:
    """Up to `count` of the `wanted` rows of `xyz` (3, N), or of all of them.

    Where they are only a `share` of what was asked for, it judges them by as much less of a sample.
    """
    pool = torch.arange(xyz.shape[1])
    candidates = pool if wanted is None else wanted
    if wanted is None and count >= len(pool):
        return Focus(pool, pool)
    if len(candidates) > max(_CANDIDATES * count, _SAMPLE):
        candidates, pool = _shortlist(xyz, candidates, count, camera, int(share * _SAMPLE))
    cloud, queries = (xyz[:, rows].T.contiguous()[None] for rows in (pool, candidates))
    around = nearest_neighbours(cloud, queries, _CONTEXT)
    if count < len(candidates):
        chosen = _sparseness(cloud, queries, around, camera).topk(count).indices.sort().values
        candidates, around = candidates[chosen], around[:, chosen]
    # The sources by name, since among duplicates a point may not find itself.
    context = torch.cat([pool[around.flatten()], candidates])
    context = torch.zeros(xyz.shape[1], dtype=torch.bool).index_fill_(0, context, True).nonzero()
    return Focus(context[:, 0], torch.searchsorted(context[:, 0], candidates))


def nearer_half(xyz: Tensor, wanted: Tensor | None) -> Tensor:
    """About half of the `wanted` rows of `xyz` (3, N), which is from the sensor, or of all."""
    xyz = xyz if wanted is None else xyz[:, wanted]
    squared = dot(xyz, xyz)
    rows = (squared <= squared[spread_rows(len(squared), _SAMPLE // 8)].median()).nonzero()[:, 0]
    return rows if wanted is None else wanted[rows]


def nearest_part(xyz: Tensor, whole: Focus, sensor: Tensor, count: int) -> Focus:
    """The `count` sources of `whole` nearest to `sensor`, and the context that they need."""
    if count >= len(whole.sources):
        return whole
    xyz = xyz[:, whole.context]
    offsets = xyz[:, whole.sources] - sensor[:, None]
    nearest = dot(offsets, offsets).topk(count, largest=False, sorted=False).indices.sort().values
    part = focus(xyz, whole.sources[nearest], count, None)
    return Focus(whole.context[part.context], part.sources)


def _shortlist(
    xyz: Tensor, candidates: Tensor, count: int, camera: Tensor | None, size: int
) -> tuple[Tensor, Tensor]:
    """The candidates in the cells where a sample is sparsest, and all points around those."""
    size = min(max(size, 2 * count), len(candidates))
    rows = candidates[spread_rows(len(candidates), size)]
    sample = xyz[:, rows].T.contiguous()[None]
    sparseness = _sparseness(sample, sample, nearest_neighbours(sample, sample, _JUDGED), camera)
    order = sparseness.argsort(descending=True)
    enough = max(1, count * size // len(candidates))
    slot = slots(xyz, float(sparseness[order[enough - 1]]) + TINY)

    # Cells are taken, sparsest first, until they hold enough candidates.
    marks, own = slot[rows[order]].long(), slot[candidates]
    marks = marks[: 4 * enough]
    inside = in_slots(own, marks).nonzero()[:, 0]
    rank = torch.empty(int(marks.max()) + 1, dtype=torch.int64)
    rank.scatter_reduce_(0, marks, torch.arange(len(marks)), "amin", include_self=False)
    first = rank[own[inside]].topk(min(len(inside), 3 * count // 2), largest=False).indices
    inside = inside[first.sort().values]
    pool = in_slots(slot, with_neighbours(own[inside].unique())).nonzero()[:, 0]
    return candidates[inside], pool


def _sparseness(cloud: Tensor, queries: Tensor, around: Tensor, camera: Tensor | None) -> Tensor:
    """How far each query's neighbours are spread; much less where they show no surface."""
    offsets = neighbour_offsets(cloud, queries, around[..., 1:_JUDGED])
    distance = dot(offsets, offsets).sqrt().mean(0) + TINY
    offsets /= distance
    centre, normal = fit_plane(offsets, torch.ones_like(offsets[0]))
    # A stray has all its neighbours to one side, and in a cluster of strays they fill a volume.
    is_surface = (dot(centre, centre) < 0.4) & (dot(offsets, normal[:, None]).abs().mean(0) < ROUGH)
    if camera is not None:
        is_surface &= ~is_edge_on(normal, (queries[0] - camera).T)
    return distance.where(is_surface, 0.1 * distance.clamp(max=distance.median()))
