"""The paper's inference, in which every point moves: on patches, or on the whole cloud at once."""

from collections.abc import Callable

from torch import Tensor

from pc_enhance.models.pufm.midpoints import midpoints
from pc_enhance.models.pufm.unet import PATCH, RATIO
from pc_enhance.ops.points import farthest_points, gather_points, nearest_neighbours

#: Carries clouds (B, N, 3) in the unit sphere from t = 0 to 1.
Sampler = Callable[[Tensor], Tensor]
_OVERLAP = 3


def unit_sphere(points: Tensor) -> tuple[Tensor, Tensor]:
    """(B, N, 3) -> each cloud's centroid (B, 1, 3) and largest radius (B, 1, 1)."""
    centre = points.mean(1, keepdim=True)
    return centre, (points - centre).norm(dim=2, keepdim=True).amax(1, keepdim=True) + 1e-12


def thinned(points: Tensor, count: int) -> Tensor:
    if count == points.shape[1]:
        return points
    return gather_points(points, farthest_points(points, count))


def upsample(sampler: Sampler, points: Tensor, ratio: int, whole: bool = False) -> Tensor:
    """(1, N, 3) -> (1, ratio N, 3): four times denser as often as needed, then thinned."""
    count = ratio * points.shape[1]
    while points.shape[1] < count:
        start = midpoints(points, RATIO)
        points = _in_unit_sphere(sampler, start) if whole else _by_patches(sampler, start)
    return thinned(points, count)


def _by_patches(sampler: Sampler, start: Tensor) -> Tensor:
    count = start.shape[1]
    centres = thinned(start, max(1, _OVERLAP * count // PATCH))
    patches = gather_points(start, nearest_neighbours(start, centres, PATCH))[0]
    # A cloud smaller than a patch was padded with copies of one point.
    return thinned(_in_unit_sphere(sampler, patches)[:, :count].reshape(1, -1, 3), count)


def _in_unit_sphere(sampler: Sampler, clouds: Tensor) -> Tensor:
    centre, radius = unit_sphere(clouds)
    return sampler((clouds - centre) / radius) * radius + centre
