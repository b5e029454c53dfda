"""Test cases: a sparse scan, and the beams that were withheld from it."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pc_enhance.cloud.records import measured, take, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation.beam_metrics import Judge, figures
from pc_enhance.evaluation.full_scan import FullScan
from pc_enhance.io.blame import blaming
from pc_enhance.io.files import point_files, read_points
from pc_enhance.pipelines.beams.lines import OFF_BEAM

#: The ratio at which benchmark folders are thinned.
_BENCHMARK_RATIO = 4


@dataclass(frozen=True)
class Case:
    name: str
    given: np.ndarray  # records
    withheld: np.ndarray  # (M, 3)
    beam_spacing: float  # radians, in the full scan
    #: The full scan's records, where they are known.
    whole: np.ndarray | None = None

    @staticmethod
    def of(name: str, scan: FullScan, ratio: int) -> "Case":
        """Keep one beam in `ratio`, from the top."""
        scan.require_beams_for(ratio)
        kept = np.flatnonzero((scan.beam % ratio == 0) & (scan.beam != OFF_BEAM))
        withheld = xyz_of(scan.records)[scan.beam % ratio != 0]
        return Case(name, take(scan.records, kept), withheld, scan.spacing, scan.records)

    @cached_property
    def judge(self) -> Judge:
        return Judge(xyz_of(measured(self.given)), self.withheld, self.beam_spacing)

    def score(self, output: np.ndarray) -> dict[str, float]:
        return figures(self.judge(output).counts)


def thin(name: str, points: np.ndarray, ratio: int) -> Case:
    return Case.of(name, FullScan.of(points), ratio)


def is_benchmark(path: Path) -> bool:
    return (path / "input").is_dir() and (path / "truth").is_dir()


def load_cases(path: Path, ratio: int, columns: int | None = None) -> Iterator[Case]:
    """From files of full scans, or from a benchmark: input/NAME.bin beside truth/NAME.npz."""
    is_thinned = is_benchmark(path)
    if is_thinned and ratio != _BENCHMARK_RATIO:
        raise CloudError(f"{path}: a benchmark is for ratio {_BENCHMARK_RATIO}, not {ratio}")
    for file in point_files(path / "input" if is_thinned else path):
        points = read_points(file, columns)
        if is_thinned:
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
