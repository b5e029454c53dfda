"""The figures of completion. Distances are Euclidean, in thousandths of the data set's unit."""

from collections.abc import Iterable

import numpy as np

from pc_enhance.evaluation.beam_metrics import harmonic_mean
from pc_enhance.evaluation.distances import Nearest

_F_SCORE_WITHIN = 0.01
#: The points of each cloud in each heat, and by how many standard errors a shape must lose one.
_HEATS, _MARGIN = (64, 256, 1024, 4096), 5


def score(given: np.ndarray, output: np.ndarray, truth: np.ndarray | None) -> dict[str, float]:
    ours = Nearest(output)
    figures = {"fidelity_e3": 1e3 * np.mean(ours.distance(given) ** 2)}
    if truth is not None:
        out, back = Nearest(truth).distance(output), ours.distance(truth)
        figures["cd_l1_e3"] = 1e3 * (out.mean() + back.mean()) / 2
        figures["cd_l2_e3"] = 1e3 * (np.mean(out**2) + np.mean(back**2))
        shares = (float(np.mean(side < _F_SCORE_WITHIN)) for side in (out, back))
        figures["f_score_1_percent"] = harmonic_mean(*shares)
    return {name: float(value) for name, value in figures.items()}


class _Shuffled:
    def __init__(self, xyz: np.ndarray) -> None:
        self.xyz = np.random.default_rng(0).permutation(xyz).astype(np.float32)
        self.nearest = Nearest(self.xyz, np.float32)

    def chamfer(self, other: "_Shuffled", points: int | None = None) -> tuple[float, float]:
        """CD-L2 from so many points of each, and its standard error."""
        pairs = (self, other), (other, self)
        sides = [to.nearest.distance(start.xyz[:points]) ** 2 for start, to in pairs]
        return sum(s.mean() for s in sides), sum(s.var() / len(s) for s in sides) ** 0.5


class Library:
    """The shapes that MMD compares an output with."""

    def __init__(self, shapes: Iterable[np.ndarray]) -> None:
        self._shapes = [_Shuffled(xyz) for xyz in shapes]

    def mmd_e3(self, output: np.ndarray) -> float:
        """The lowest CD-L2 to any of them.

        All of PCN's cars in full would take minutes for each output. So a shape drops out as soon
        as a sample of its points shows it to be far behind the best.
        """
        ours, running, best = _Shuffled(output), self._shapes, np.inf
        for points in _HEATS:
            estimates, errors = np.array([ours.chamfer(shape, points) for shape in running]).T
            best = min(best, ours.chamfer(running[estimates.argmin()])[0])
            running = [running[n] for n in np.flatnonzero(estimates - _MARGIN * errors <= best)]
            if not running:
                break
        return 1e3 * float(min([best, *(ours.chamfer(shape)[0] for shape in running)]))
