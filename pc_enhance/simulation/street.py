"""Random streets along the x axis, with the lane at y = 0 kept clear."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from pc_enhance.simulation.plain_car import plain_car
from pc_enhance.simulation.scene import BALL, BOX, CYLINDER, Part, placed

_LENGTH = 110.0


def street(rng: Generator, road_users: Sequence[np.ndarray] = ()) -> list[Part]:
    """`road_users` are meshes in metres; without them, every car is the same plain one."""
    parts = [_terrain(rng)]
    for side in (-1, 1):
        kerb = rng.uniform(4.5, 11)
        pavement = rng.uniform(1.5, 9)
        size = (2 * _LENGTH, pavement, 0.3 + rng.uniform(0.05, 0.2))
        slab = placed(BOX, (0, side * (kerb + pavement / 2), -0.3), size)
        parts.append(Part(slab, rng.uniform(0.15, 0.5), roughness=rng.choice([0, 0, 0.04])))
        parts += _buildings(rng, side, kerb + pavement)
        for x in _along(rng, rng.uniform(6, 30)):
            parts += _furniture(rng, x, side * (kerb + rng.uniform(0.3, pavement)))
        for x in _along(rng, rng.uniform(5, 40)):
            parts += _tree(rng, x, side * (kerb + rng.uniform(1, pavement + 12)))
        for x in _along(rng, rng.uniform(6, 25)):
            parts += _road_user(rng, x, side * rng.uniform(3, kerb - 0.8), road_users)
    return parts


def _along(rng: Generator, spacing: float) -> np.ndarray:
    x = np.arange(-70, 70, spacing)
    return x + rng.uniform(0, 0.5 * spacing, len(x))


def _terrain(rng: Generator) -> Part:
    """Level under the sensor's lane, and gently rolling away from it."""
    line = 200 * np.sinh(np.linspace(-4, 4, 61)) / np.sinh(4)
    x, y = np.meshgrid(line, line, indexing="ij")
    z = -rng.uniform(0, 0.02) * np.minimum(np.abs(y), 8) + rng.normal(0, 0.004, x.shape)
    hills = np.sin(x / rng.uniform(8, 40) + rng.uniform(0, 6)) * np.sin(y / rng.uniform(8, 40))
    z += hills * rng.uniform(0, 0.04) * np.maximum(np.abs(y) - 8, 0)
    grid = np.stack([x, y, z], -1)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], 2).reshape(-1, 3, 3)
    return Part(triangles, rng.uniform(0.08, 0.3), dropout=rng.choice([0, 0.002, 0.03]))


def _buildings(rng: Generator, side: int, setback: float) -> Iterator[Part]:
    x, density = -_LENGTH, rng.uniform(0.3, 1.2)
    while x < _LENGTH:
        width, height, front = rng.uniform(6, 30), rng.uniform(3, 22), setback + rng.exponential(3)
        if rng.random() < density:
            shade = rng.uniform(0.15, 0.8)
            at = (x + width / 2, side * (front + 6), -2)
            yield Part(placed(BOX, at, (width, 12, height + 2)), shade)
            pitch, jut = rng.uniform(2, 4), rng.choice([0.02, 0.1, 0.3, 1.2])
            size = (pitch * rng.uniform(0.3, 0.8), 2 * jut, rng.uniform(1, 2))
            windows = [
                placed(BOX, (along, side * front, up), size)
                for along in np.arange(x + 1.5, x + width - 1, pitch)
                for up in np.arange(1, height - 1.9, 3)
            ]
            yield Part(np.concatenate(windows), shade / 2, dropout=rng.choice([0, 0.3, 0.95]))
        elif rng.random() < 0.6:
            wall = placed(
                BOX, (x + width / 2, side * setback, -1), (width, 0.3, rng.uniform(1.6, 3.5))
            )
            yield Part(wall, rng.uniform(0.1, 0.6), roughness=rng.choice([0, 0.1]))
        x += width + rng.choice([0, rng.uniform(1, 12)])


def _furniture(rng: Generator, x: float, y: float) -> Iterator[Part]:
    shade, kind = rng.uniform(0.1, 0.9), rng.random()
    if kind < 0.55:
        width, height = rng.uniform(0.06, 0.35), rng.uniform(1, 9)
        yield Part(placed(CYLINDER, (x, y, 0), (width, width, height)), shade)
        if rng.random() < 0.5:
            sign = (0.05, rng.uniform(0.4, 2), rng.uniform(0.3, 1))
            yield Part(placed(BOX, (x, y, height), sign, rng.normal(0, 0.5)), 1.0)
    elif kind < 0.75:
        bars = [
            placed(BOX, (x + d, y, 0), (0.05, 0.05, 1.3))
            for d in np.arange(0, 8, rng.uniform(0.15, 2))
        ]
        rail = placed(BOX, (x + 4, y, rng.uniform(0.6, 1.2)), (8, 0.06, rng.uniform(0.05, 0.3)))
        yield Part(np.concatenate([*bars, rail]), shade)
    else:
        yield Part(placed(BOX, (x, y, 0), tuple(rng.uniform(0.4, 2, 3)), rng.uniform(0, 3)), shade)


def _tree(rng: Generator, x: float, y: float) -> Iterator[Part]:
    is_bush = rng.random() < 0.35
    size = rng.uniform(1, 3, 3) if is_bush else rng.uniform(2.5, 8) * rng.uniform(0.8, 1.2, 3)
    foot = 0.0 if is_bush else rng.uniform(1.8, 4)
    if not is_bush:
        width = rng.uniform(0.15, 0.6)
        yield Part(placed(CYLINDER, (x, y, -1), (width, width, foot + 1 + size[2] / 2)), 0.3)
    shade, count = rng.uniform(0.2, 0.6), int(rng.uniform(30, 110) * size[0] * size[2])
    twigs = rng.normal(size=(count // 20 + 1, 3))
    twigs *= rng.uniform(0.3, 0.5, (len(twigs), 1)) / np.linalg.norm(twigs, axis=1, keepdims=True)
    centres = twigs[rng.integers(len(twigs), size=count)] * size + rng.normal(0, 0.2, (count, 3))
    leaves = centres[:, None] + rng.normal(0, 0.09, (count, 3, 3))
    yield Part(placed(leaves, (x, y, foot + size[2] / 2)), shade, dropout=0.03, roughness=0.02)
    if rng.random() < 0.5:
        yield Part(
            placed(BALL, (x, y, foot + size[2] * 0.15), tuple(0.7 * size)), shade, roughness=0.15
        )


def _road_user(rng: Generator, x: float, y: float, meshes: Sequence[np.ndarray]) -> Iterator[Part]:
    yaw, shade = rng.choice([0, np.pi]) + rng.normal(0, 0.08), rng.uniform(0.03, 0.6)
    if meshes:
        mesh = meshes[int(rng.integers(len(meshes)))]
        yield Part(placed(mesh, (x, y, -0.05), 1, yaw), shade, dropout=rng.choice([0, 0.05, 0.3]))
        return
    yield Part(placed(plain_car(), (x, y, -0.05), 1, yaw), shade)
