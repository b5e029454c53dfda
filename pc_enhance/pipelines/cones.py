"""Fitting the apex and the axis of a spinning sensor's cones.

A beam sweeps a cone about the sensor's axis, so the chord between two neighbouring returns of one
beam is tangent to that cone. Range noise runs along the ray, and stays on the cone too.
"""

from typing import NamedTuple

import numpy as np

from pc_enhance.cloud.pose import Pose

#: Where guesses start along the axis, in the cloud's sizes.
_HEIGHTS = np.array([-0.25, -0.08, 0.08, 0.25], np.float32)
#: The sine of an elevation at which a chord proves nothing: any plane is a flat cone.
_FLAT = 0.02
#: The length of the mean direction to the chords, where they span about 45 degrees.
_NARROWEST = 0.975


class Chords(NamedTuple):
    middle: np.ndarray  # (3, P)
    direction: np.ndarray  # (3, P), of unit length
    length: np.ndarray

    @staticmethod
    def of(around: np.ndarray, neighbour: np.ndarray) -> "Chords":
        """From each of the points in `around` to its neighbour of that number."""
        offsets = around[np.arange(len(around)), 1 + neighbour] - around[:, 0]
        middle, length = around[:, 0] + offsets / 2, np.linalg.norm(offsets, axis=1)
        return Chords(middle.T.copy(), unit(offsets).T.copy(), length)


class _Guesses(NamedTuple):
    apex: np.ndarray  # (G, 3)
    axis: np.ndarray  # (G, 3), of unit length
    fitting: np.ndarray  # (G,): the share of chords

    def best(self, count: int) -> "_Guesses":
        order = np.argsort(-self.fitting)[:count]
        return _Guesses(*(part[order] for part in self))


def fit_cones(
    chords: Chords, axis: np.ndarray, given: Pose
) -> tuple[np.ndarray, np.ndarray, float]:
    """From a rough `axis`: the apex, the axis, and the share of the chords that fit them."""
    few = Chords(*(part[..., ::4].copy() for part in chords))
    # Sideways first, or the apex sinks into the ground, where every chord fits it.
    guesses = _refined(_starts(chords, axis, given), few, (0.3, 0.3, 0.3), only_sideways=True)
    guesses = _refined(guesses, few, (0.2, 0.1, 0.1, 0.05, 0.05, 0.03)).best(4)
    guesses = _refined(guesses, chords, (0.05, 0.03, 0.02, 0.02)).best(1)
    (apex,), (axis,), (fitting,) = _refined(guesses, chords, (0.02, 0.01, 0.01))
    return apex, axis, fitting


def square_to(directions: np.ndarray) -> np.ndarray:
    """The axis to which most are at right angles."""
    weight = np.ones_like(directions[0])
    for _ in range(4):
        axis = np.linalg.eigh((directions * weight) @ directions.T)[1][:, 0]
        weight = _trust(axis @ directions, 0.2)
    return axis


def _starts(chords: Chords, axis: np.ndarray, given: Pose) -> _Guesses:
    """Around the middle, the densest part, beyond that as for a sector, and the given pose."""
    points, _, lengths = chords
    middle = np.median(points, 1)
    densest = np.median(points[:, lengths <= np.quantile(lengths, 0.15)], 1)
    beyond = middle + 2 * (densest - middle - axis * (axis @ (densest - middle)))
    size = np.median(np.linalg.norm(points.T - middle, axis=1))
    places = np.array([middle, densest, beyond, given.position, middle], np.float32)[:, None]
    axes = np.array([axis] * 4 + [given.axis], np.float32)[:, None].repeat(len(_HEIGHTS), 1)
    apexes = (places + size * _HEIGHTS[:, None] * axes).reshape(-1, 3)
    return _Guesses(apexes, axes.reshape(-1, 3), np.zeros(len(apexes)))


def _refined(
    guesses: _Guesses, chords: Chords, tolerances: tuple[float, ...], only_sideways: bool = False
) -> _Guesses:
    """A Gauss-Newton step for each tolerance, on the sine of each chord's angle with its cone."""
    apex, axis, _ = guesses
    damping = np.diag(np.array([2e-4] * 3 + [1e4 if only_sideways else 0.1] * 3))
    for tolerance in tolerances:
        ray = chords.middle - apex[..., None]
        nearness = 1 / np.sqrt((ray * ray).sum(1, keepdims=True) + 1e-4)
        ray *= nearness
        rise, outward = axis[:, None] @ ray, (ray * chords.direction).sum(1, keepdims=True)
        across = chords.direction - outward * ray
        miss, secant_squared = axis[:, None] @ across, 1 / (1.01 - rise * rise)
        trust = _trust(miss * np.sqrt(secant_squared), tolerance)

        by_apex = (outward * (axis[..., None] - rise * ray) + rise * across) * nearness
        jacobian = np.concatenate([by_apex, across - miss * axis[..., None]], 1)
        weighted = jacobian * (trust * secant_squared)
        normal = weighted @ jacobian.transpose(0, 2, 1) + damping
        if only_sideways:
            normal[:, :3, :3] += 100 * axis[:, None] * axis[..., None]
        step = np.linalg.solve(normal, weighted @ miss.transpose(0, 2, 1))[..., 0].astype("f4")
        apex, axis = apex - step[:, :3], unit(axis - step[:, 3:])
    # From far enough away, any parallel lines lie on cones.
    is_among = np.linalg.norm(ray.mean(2), axis=1) < _NARROWEST
    return _Guesses(apex, axis, (trust * (np.abs(rise) > _FLAT)).mean((1, 2)) * is_among)


def _trust(miss: np.ndarray, tolerance: float) -> np.ndarray:
    return 1 / np.square(1 + np.square(miss / tolerance))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-20)[..., None]
