"""Test cases: a sparse scan, and the beams that were withheld from it."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pc_enhance.cloud.records import measured, take, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation import beam_metrics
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

    def score(self, output: np.ndarray) -> dict[str, float]:
        given = xyz_of(measured(self.given))
        return beam_metrics.score(given, output, self.withheld, self.beam_spacing)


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
            truth = read_truth(path / "truth" / f"{file.stem}.npz", "withheld", "beam_spacing")
            yield Case(file.name, points, truth["withheld"], float(truth["beam_spacing"]))
        else:
            with blaming(file):
                yield thin(file.name, points, ratio)


def read_truth(path: Path, *needed: str) -> dict[str, np.ndarray]:
    with blaming(path):
        try:
            with np.load(path) as file:
                truth = dict(file)
        except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
            raise CloudError("is not a readable .npz file") from None
        if not truth.keys() >= set(needed):
            raise CloudError(f"does not hold the arrays {' and '.join(needed)}")
    return truth
