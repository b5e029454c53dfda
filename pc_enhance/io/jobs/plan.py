"""Which output each input gets."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pc_enhance.errors import CloudError
from pc_enhance.io.bags.model import STORAGES
from pc_enhance.io.blame import blaming
from pc_enhance.io.files import SUFFIXES, format_of, visible
from pc_enhance.io.inputs import find_inputs
from pc_enhance.io.kitti.drives import Drive

_KITTI_LEVELS = ("velodyne", "velodyne_points", "data")


class FileJob(NamedTuple):
    source: Path
    target: Path


class BagJob(NamedTuple):
    """Writes a bag. Without a `storage`, the input's own."""

    source: Path | Drive
    target: Path
    storage: str | None


class ExtractJob(NamedTuple):
    """Writes a bag's clouds into a folder as files in `suffix`; or, without one, its only cloud."""

    source: Path
    target: Path
    suffix: str | None


Job = FileJob | BagJob | ExtractJob


def plan(source: Path, target: Path, suffix: str | None, folder_as_bag: bool) -> list[Job]:
    """`suffix` is the format asked for. `folder_as_bag` is the default for a folder of files."""
    drives, bags = find_inputs(source)
    named = target.suffix.lower() if not target.is_dir() else ""
    with blaming(target):
        if named == ".bag":
            raise CloudError("only ROS 2 bags are written: name a folder, or a .mcap or .db3 file")
        if suffix and named in (*SUFFIXES, *STORAGES) and not suffix.endswith(named):
            raise CloudError(f"its name does not fit --format {suffix[1:]}")
        suffix = suffix or (named if named in STORAGES else None)
        is_one = source in bags or not source.is_dir()
        as_bags = suffix in STORAGES or (folder_as_bag and not suffix and not is_one)
        is_one |= as_bags and len(drives) == 1 and not bags
        if not is_one and (target.is_file() or named in STORAGES):
            raise CloudError("is a file, and a folder of inputs needs a folder")
        if not is_one and target.exists() and target.samefile(source):
            raise CloudError("is the input, which is never overwritten")

        jobs: list[Job] = []
        for drive in drives:
            if as_bags:
                output = target if is_one else target / _name_of(drive, source)
                jobs.append(BagJob(drive, output, STORAGES.get(suffix or "")))
            else:
                jobs += _file_jobs(drive.scans, source, target, suffix)
        jobs += [_bag_job(bag, target, suffix, is_one) for bag in bags]
    if clash := next((t for t, n in Counter(job.target for job in jobs).items() if n > 1), None):
        raise CloudError(f"{clash}: two inputs would get this name")
    return jobs


def _file_jobs(files: list[Path], source: Path, target: Path, suffix: str | None) -> Iterator[Job]:
    is_named = target.suffix.lower() in SUFFIXES or not suffix
    if not source.is_dir() and not target.is_dir() and is_named:
        format_of(target)
        yield FileJob(source, target)
        return
    for file in files:
        output = target / (file.relative_to(source) if source.is_dir() else file.name)
        if suffix:
            output = output.with_name(file.stem.removesuffix(".pcd") + suffix)
        yield FileJob(file, output)


def _bag_job(bag: Path, target: Path, suffix: str | None, is_one: bool) -> Job:
    if is_one and target.suffix.lower() in SUFFIXES and not target.is_dir():
        return ExtractJob(bag, target, None)
    if not is_one:
        keeps_name = bag.is_dir() or (bag.suffix.lower() in STORAGES and not suffix)
        target /= bag.name if keeps_name else bag.stem
    if suffix and suffix not in STORAGES:
        return ExtractJob(bag, target, suffix)
    return BagJob(bag, target, STORAGES.get(suffix or target.suffix.lower()))


def _name_of(drive: Drive, root: Path) -> str:
    parts = drive.scans[0].parent.relative_to(root).parts
    return "_".join(part for part in parts if part not in _KITTI_LEVELS) or "scans"


def inputs_of(job: Job) -> list[Path]:
    """Every file that it reads, but for boxes."""
    paths = job.source.parts if isinstance(job.source, Drive) else [job.source]
    return [file for path in paths for file in files_at(path)]


def files_at(path: Path) -> list[Path]:
    return visible(path) if path.is_dir() else [path]


def check_not_overwritten(inputs: Iterable[Path], jobs: Iterable[Job]) -> None:
    """Under any name: a link to an input counts."""
    read = set(map(_identity, inputs)) - {None}
    for job in jobs:
        replaced = files_at(job.target) if isinstance(job, BagJob) else [job.target]
        if not read.isdisjoint(map(_identity, replaced)):
            raise CloudError(f"{job.target}: is the input, which is never overwritten")


def _identity(path: Path) -> tuple[int, int] | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_dev, status.st_ino
