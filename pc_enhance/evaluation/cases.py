"""Test cases: a sparse scan, and the beams that were withheld from it."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc_enhance.cloud.records import take
from pc_enhance.errors import CloudError
from pc_enhance.io.files import blaming, point_files, read_points
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.beams.recovery import MIN_BEAMS
from pc_enhance.pipelines.sensor_cloud import SensorCloud

#: The ratio at which benchmark folders are thinned.
_BENCHMARK_RATIO = 4


class Case(NamedTuple):
    name: str
    given: np.ndarray  # records
    withheld: np.ndarray  # (M, 3)
    beam_spacing: float  # radians, in the full scan


def thin(name: str, points: np.ndarray, ratio: int) -> Case:
    """Keep one beam in `ratio`, from the top."""
    cloud = SensorCloud.of(points)
    scan = cloud.scan()
    needed = (MIN_BEAMS - 1) * ratio + 1
    if scan is None or scan.lines.total < needed:
        found = int(scan.lines.total) if scan else 0
        raise CloudError(f"{found} beams found, and withholding at ratio {ratio} needs {needed}")
    beam = scan.lines.beam.numpy()
    kept = (beam % ratio == 0) & (beam != OFF_BEAM)
    spacing = -scan.lines.elevation[: scan.lines.total].diff().median()
    withheld = cloud.values[:3, beam % ratio != 0].T
    return Case(name, take(cloud.records, np.flatnonzero(kept)), withheld, float(spacing))


def load_cases(path: Path, ratio: int, columns: int | None = None) -> Iterator[Case]:
    """From full scans, or from a benchmark: input/NAME.bin beside truth/NAME.npz."""
    is_benchmark = (path / "input").is_dir() and (path / "truth").is_dir()
    if is_benchmark and ratio != _BENCHMARK_RATIO:
        raise CloudError(f"{path}: a benchmark is for ratio {_BENCHMARK_RATIO}, not {ratio}")
    for file in point_files(path / "input" if is_benchmark else path):
        points = read_points(file, columns)
        if is_benchmark:
            yield Case(file.name, points, *_read_truth(path / "truth" / f"{file.stem}.npz"))
        else:
            with blaming(file):
                yield thin(file.name, points, ratio)


def _read_truth(path: Path) -> tuple[np.ndarray, float]:
    with blaming(path):
        try:
            with np.load(path) as truth:
                return truth["withheld"], float(truth["beam_spacing"])
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile):
            raise CloudError("does not hold the arrays withheld and beam_spacing") from None
