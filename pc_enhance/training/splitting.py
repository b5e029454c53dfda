"""Choosing the frames of a recording to train on, and those to validate on."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation.distances import Nearest
from pc_enhance.evaluation.full_scan import FullScan
from pc_enhance.evaluation.usable import usable
from pc_enhance.io.sources import Source
from pc_enhance.training.withheld import DenseScan

_TRAINING_FRAMES, _VALIDATION_FRAMES, _FEWEST_FRAMES = 96, 8, 4
#: Shares of the recording. The frames between the two parts are not used.
_TRAINING_ENDS, _VALIDATION_BEGINS = 0.7, 0.85
#: A frame is a near copy of another if this share of its returns lies this close to the other's.
_COPIED_SHARE, _COPIED_M, _PROBES = 0.85, 0.06, 2000


class Split(NamedTuple):
    training: list[DenseScan]
    validation: list[FullScan]


def split(path: Path, source: Source, origin: Sequence[float] | None) -> Split:
    """By time, since neighbouring frames show nearly the same; and never with the same view."""
    if len(source) < _FEWEST_FRAMES:
        raise CloudError(
            f"{path}: adapting needs {_FEWEST_FRAMES} frames or more, not {len(source)}"
        )

    def read(first: float, last: float, most: int) -> Iterator[FullScan]:
        part = np.arange(int(first * len(source)), int(last * len(source)))
        picks = part[np.linspace(0, len(part) - 1, min(most, len(part))).round().astype(int)]
        frames = tqdm(source.frames(picks.tolist()), "reading", len(picks), False, disable=None)
        return usable(frames, prepare, [])

    def prepare(_: str, points: np.ndarray) -> FullScan:
        scan = FullScan.of(points, origin)
        scan.require_beams_for(2)
        return scan

    validation = list(read(_VALIDATION_BEGINS, 1, _VALIDATION_FRAMES))
    seen = [Nearest(xyz_of(scan.records)) for scan in validation]
    training = [
        dense
        for scan in read(0, _TRAINING_ENDS, _TRAINING_FRAMES)
        if all(_shared(scan, other) < _COPIED_SHARE for other in seen)
        and (dense := DenseScan.of(scan.records))
    ]
    if not training:
        raise CloudError(
            f"{path}: its first frames show the same view as its last, which leaves nothing to "
            "validate on: record while the sensor moves"
        )
    return Split(training, validation)


def _shared(scan: FullScan, other: Nearest) -> float:
    rows = np.random.default_rng(0).integers(len(scan.records), size=_PROBES)
    return float(np.isfinite(other.distance(xyz_of(scan.records[rows]), _COPIED_M)).mean())
