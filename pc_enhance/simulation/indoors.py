"""Random rooms and halls around the origin."""

from collections.abc import Sequence

import numpy as np

from pc_enhance.simulation.scene import BOX, CYLINDER, Part, placed


def indoors(rng: np.random.Generator, objects: Sequence[np.ndarray] = ()) -> list[Part]:
    """`objects` are meshes of about unit radius, scattered among boxes, pillars and shelves."""
    size = np.r_[np.exp(rng.uniform(np.log(5), np.log(45), 2)), rng.uniform(2.5, 7)]
    centre = size[:2] * rng.uniform(-0.3, 0.3, 2)
    parts = [Part(placed(BOX, (*centre, 0), tuple(size)), rng.uniform(0.2, 0.8))]
    for _ in range(int(rng.uniform(0.5, 3) * np.sqrt(size[0] * size[1]))):
        x, y = centre + size[:2] * rng.uniform(-0.5, 0.5, 2)
        if np.hypot(x, y) < 2:
            continue
        yaw, kind = rng.choice([0, np.pi / 2, rng.uniform(0, 6)]), rng.random()
        if kind < 0.4 and objects:
            shape = objects[int(rng.integers(len(objects)))] * rng.uniform(0.4, 1.2)
        elif kind < 0.5:
            shape = (BOX, CYLINDER)[rng.integers(2)] * (*[rng.uniform(0.1, 0.7)] * 2, size[2])
        elif kind < 0.65:
            levels = np.arange(0.1, rng.uniform(0.9, 2.5), rng.uniform(0.35, 0.75))
            boards = [placed(BOX, (0, 0, z), (2, 0.7, 0.04)) for z in levels]
            ends = [placed(BOX, (u, 0, 0), (0.04, 0.7, levels[-1])) for u in (-1, 1)]
            shape = np.concatenate(boards + ends)
        elif kind < 0.75:
            shape = placed(BOX, (0, 0, size[2] - 0.4), (rng.uniform(1, 12), 0.3, 0.4))
        else:
            shape = BOX * (rng.uniform(0.3, 3), rng.uniform(0.1, 1.2), rng.uniform(0.4, 2.4))
        parts.append(Part(placed(shape, (x, y, 0), 1, yaw), rng.uniform(0.05, 0.9)))
    return parts
