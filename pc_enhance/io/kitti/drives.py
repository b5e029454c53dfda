"""Finding the sequences in a KITTI folder, and the files that belong to each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming, parsing
from pc_enhance.io.cells import read_lines
from pc_enhance.io.files import clouds_in

#: Where scans lie below the folder of one sequence, or of one split of a benchmark.
_SCAN_FOLDERS = ("velodyne_points/data", "velodyne", "velodyne/[0-9]*")
_DEPTHS = ("", "*/", "*/*/", "*/*/*/")
PERIOD_NS = 100_000_000
#: Where no date is recorded. ROS takes a stamp of zero for "unknown".
START_NS = 1_000_000_000


@dataclass(frozen=True)
class Drive:
    """One sequence of scans. Every part but the scans is optional."""

    scans: list[Path]
    times: Path | None = None
    labels: Path | None = None
    calibration: Path | None = None
    #: OXTS readings, as a folder or one file.
    oxts: Path | None = None
    poses: Path | None = None

    @classmethod
    def around(cls, scans: list[Path]) -> "Drive":
        """From where its scans lie. A folder that is not KITTI's has the scans alone."""
        folder = scans[0].absolute().parent
        parts: dict[str, list[Path]] = {}
        if folder.parent.name == "velodyne_points":
            root = folder.parents[1]
            parts = {
                "times": [folder.parent / "timestamps.txt"],
                "labels": [root / "tracklet_labels.xml"],
                "calibration": [at / "calib_imu_to_velo.txt" for at in (root, root.parent)],
                "oxts": [root / "oxts/data"],
            }
        elif folder.name == "velodyne":
            root = folder.parent
            parts = {
                "times": [root / "times.txt"],
                "labels": [root / "label_2"],
                "calibration": [root / "calib.txt"],
                "poses": [root / "poses.txt", root.parent.parent / f"poses/{root.name}.txt"],
            }
        elif folder.parent.name == "velodyne":
            names = {"labels": "label_02", "calibration": "calib", "oxts": "oxts"}
            parts = {k: [folder.parents[1] / v / f"{folder.name}.txt"] for k, v in names.items()}
        return cls(scans, **{k: next(filter(Path.exists, v), None) for k, v in parts.items()})

    @property
    def parts(self) -> list[Path]:
        others = (self.times, self.labels, self.calibration, self.oxts, self.poses)
        return [*self.scans, *filter(None, others)]

    @property
    def numbers(self) -> list[int]:
        """Each scan's line in the sequence's files. Some recordings lack a few scans."""
        if all(scan.stem.isdecimal() for scan in self.scans):
            return [int(scan.stem) for scan in self.scans]
        return list(range(len(self.scans)))

    def stamps_ns(self) -> list[int]:
        """As recorded, or else at 10 Hz."""
        if not self.times:
            return [START_NS + PERIOD_NS * index for index in range(len(self.scans))]
        if self.times.name != "times.txt":
            return read_dates(self.times, self.numbers)
        with blaming(self.times), parsing("list of times"):
            return [START_NS + round(float(t) * 1e9) for t in _lines(self.times, self.numbers)]


def read_dates(path: Path, numbers: list[int]) -> list[int]:
    """In nanoseconds. The files name no time zone, so they count as UTC."""
    with blaming(path), parsing("list of times"):
        return np.array(_lines(path, numbers), "datetime64[ns]").astype(np.int64).tolist()


def _lines(path: Path, numbers: list[int]) -> list[str]:
    lines = [line.strip() for line in read_lines(path)]
    if missing := [number for number in numbers if number >= len(lines) or not lines[number]]:
        raise CloudError(f"has no time for frame {missing[0]}")
    return [lines[number] for number in numbers]


def find_drives(folder: Path) -> list[Drive]:
    """The sequences nearest below a folder."""
    patterns = [["data"] if folder.absolute().name == "velodyne_points" else []]
    patterns[0] += ["[0-9]*"] if folder.absolute().name == "velodyne" else []
    patterns += [[depth + scans for scans in _SCAN_FOLDERS] for depth in _DEPTHS]
    for alternatives in patterns:
        found = sorted(path for pattern in alternatives for path in folder.glob(pattern))
        scans = [clouds_in(path) for path in found if path.is_dir()]
        if any(scans):
            return [Drive.around(files) for files in scans if files]
    return []
