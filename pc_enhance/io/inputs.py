"""What a path given by the user stands for. The launch file imports this, with only numpy."""

from pathlib import Path

from pc_enhance.errors import CloudError
from pc_enhance.io.bags.model import BAG_SUFFIXES, is_bag
from pc_enhance.io.blame import blaming
from pc_enhance.io.files import SUFFIXES, clouds_in, visible
from pc_enhance.io.kitti.drives import Drive, find_drives

_MISTAKES = {
    (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2", ".7z"): "is an archive: unpack it first",
    ("metadata.yaml", ".zstd"): "is one part of a bag: name the bag's folder",
    (".cdr",): "is one serialized message, not a bag or a point file",
    (".active",): "is a recording that was not closed: `rosbag reindex` and `rosbag fix` mend it",
}


def find_inputs(path: Path) -> tuple[list[Drive], list[Path]]:
    """The sequences of point files, and the bags."""
    with blaming(path):
        path.stat()
        if is_bag(path):
            return [], [path]
        if not path.is_dir():
            if path.suffix.lower() not in SUFFIXES:
                raise CloudError(_why_unreadable(path.name.lower()))
            return [Drive.around([path])], []
        files, bags = clouds_in(path), list(filter(is_bag, visible(path)))
        drives = [Drive.around(files)] if files else [] if bags else find_drives(path)
        if not drives and not bags:
            raise CloudError(f"holds no point files ({' '.join(SUFFIXES)}), bags or KITTI scans")
        return drives, bags


def _why_unreadable(name: str) -> str:
    endings = " ".join(SUFFIXES + BAG_SUFFIXES)
    otherwise = f"not a point file or a bag: the name must end in one of {endings}"
    return next((cause for ends, cause in _MISTAKES.items() if name.endswith(ends)), otherwise)
