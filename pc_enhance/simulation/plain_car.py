"""A car that needs no mesh file."""

from functools import cache

import numpy as np
import trimesh

from pc_enhance.simulation.scene import CYLINDER, placed

#: Corners on the left side, x y z in metres.
_BODY = [
    *[(x, y, z) for x, y in ((-2.2, 0.55), (-1.8, 0.88)) for z in (0.3, 0.9)],
    *[(2.2, 0.45, 0.25), (2.2, 0.45, 0.62), (1.7, 0.88, 0.2), (1.7, 0.85, 0.75)],
    *[(0.9, 0.88, 0.95), (-1.0, 0.9, 0.2), (-1.9, 0.75, 1.02)],
]
_CABIN = [(1.1, 0.78, 0.9), (-1.8, 0.78, 0.9), (0.2, 0.58, 1.44), (-1.0, 0.58, 1.44)]


@cache
def plain_car() -> np.ndarray:
    """The triangles of a saloon 4.4 by 1.8 by 1.44 m, standing on the origin and facing along x."""
    hulls = [
        trimesh.convex.convex_hull(np.r_[side, side * [1, -1, 1]]).triangles
        for side in map(np.array, (_BODY, _CABIN))
    ]
    wheel = placed(CYLINDER, (0, 0, -0.11), (0.64, 0.64, 0.22))[:, :, [0, 2, 1]]
    wheels = [placed(wheel, (x, y, 0.32)) for x in (-1.3, 1.35) for y in (-0.79, 0.79)]
    return np.concatenate([*hulls, *wheels])
